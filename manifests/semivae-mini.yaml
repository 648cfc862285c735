# Tian, Fu, Li, Tang and Shao, "Anomaly machine detection algorithm based on semi variational
# auto-encoder of mel spectrogram" (DCASE 2020), trained on 51 random clips of each machine.
# asd-host run manifests/semivae-mini.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
audio: {rate: 16000}
features:
  mel: {use: logmel}
detectors:
  semivae: {use: semivae, features: mel, options: {max_clips: 51}}
fusion: {use: mean}
holdout: false  # As in the paper, no clip is set aside for calibration.
