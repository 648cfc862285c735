# The official baseline of DCASE 2020 Task 2: one autoencoder per machine type.
# asd-host run manifests/baseline.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
audio: {rate: 16000}
features:
  mel: {use: logmel}
detectors:
  autoencoder:
    use: autoencoder
    features: mel
    options: {conventions: keras, standardise: false}
fusion: {use: mean}
holdout: true  # The recipe trains on nine tenths of the data.
