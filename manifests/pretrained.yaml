# A frozen AudioSet encoder, fetched on the first run, and the distance to the nearest normal clip.
# asd-host run manifests/pretrained.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
audio: {rate: 16000}
features:
  encoder:
    use: pretrained
    options: {model: MIT/ast-finetuned-audioset-10-10-0.4593, pooling: mean}
detectors:
  pretrained: {use: neighbour, features: encoder, options: {whiten: true}}
fusion: {use: mean}
