# Tian, Fu, Li, Tang and Shao, "Anomaly machine detection algorithm based on semi variational
# auto-encoder of mel spectrogram" (DCASE 2020), trained on all of each machine's clips.
# asd-host run manifests/semivae.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
audio: {rate: 16000}
features:
  mel: {use: logmel}
detectors:
  semivae: {use: semivae, features: mel}
fusion: {use: mean}
holdout: false  # As in the paper, no clip is set aside for calibration.
