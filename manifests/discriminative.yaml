# An embedding trained to tell the machines apart, and the distance to the nearest normal clip.
# asd-host run manifests/discriminative.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
audio: {rate: 16000}
detectors:
  discriminative: {use: discriminative, repeats: 3}
fusion: {use: mean}
