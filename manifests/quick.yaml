# A first run in seconds: phase shift and a briefly trained autoencoder. Not for accuracy.
# asd-host run manifests/quick.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
features:
  mel: {use: logmel}
detectors:
  shift: {use: phaseshift}
  autoencoder: {use: autoencoder, features: mel, options: {epochs: 20}}
fusion: {use: mean}
