# What `asd-host fit` and `asd-host demo` use. docs/accuracy.md describes the method.
data: {layout: dcase}
features:
  spectrum: {use: spectrum}
detectors:
  level: {use: neighbour, features: spectrum, options: {pooling: mean}}
  peaks: {use: neighbour, features: spectrum, options: {pooling: max}}
fusion: {use: mean}
