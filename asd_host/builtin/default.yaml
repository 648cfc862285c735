# What `asd-host fit` and `asd-host demo` use. docs/accuracy.md describes the method.
data: {layout: dcase}
features:
  detail: {use: spectrum.detail}
  peaks: {use: spectrum.peaks}
  impacts: {use: spectrum.impacts}
  broadband: {use: spectrum}
detectors:
  signature: {use: signature, features: detail, options: {rare_duties: false}}
  peaks:
    use: neighbour
    features: peaks
    options: {band: 1, capacity: 64, quantity: peak level}
  impacts:
    use: neighbour
    features: impacts
    options: {whiten: true, quantity: impacts}
  broadband:
    use: neighbour
    features: broadband
    options: {whiten: true, quantity: broadband level}
  tones: {use: tones, features: detail}
fusion:
  use: mean
  options:
    # The lighter members hear more of a noisy background, and far more of a fault in a quiet one.
    weights: {signature: 7, peaks: 4, impacts: 2, broadband: 3, tones: 1}
    # On clean sound these hardly vary, and their least wobble would outweigh the others.
    floors: {signature: 0.1, peaks: 0.1}
    # A new speed must not let these drown broadband. A new tone is detected by tones alone.
    limits: {signature: 8, peaks: 16, impacts: 24}
