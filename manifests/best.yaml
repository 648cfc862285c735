# The default's members, with `rare_duties`, and the learned embedding. No labels.
# asd-host run manifests/best.yaml --data DIR --output OUT
data: {root: ../dev_data, layout: dcase}
features:
  detail: {use: spectrum.detail}
  peaks: {use: spectrum.peaks}
  impacts: {use: spectrum.impacts}
  broadband: {use: spectrum}
detectors:
  signature: {use: signature, features: detail}
  peaks:
    use: neighbour
    features: peaks
    options: {band: 1, capacity: 64, rare_duties: true, quantity: peak level}
  impacts:
    use: neighbour
    features: impacts
    options: {whiten: true, rare_duties: true, quantity: impacts}
  broadband:
    use: neighbour
    features: broadband
    options: {whiten: true, rare_duties: true, quantity: broadband level}
  tones: {use: tones, features: detail}
  discriminative: {use: discriminative, repeats: 3}
fusion:
  use: mean
  options:
    weights: {signature: 7, peaks: 4, impacts: 2, broadband: 3, tones: 1, discriminative: 4}
    floors: {signature: 0.1, peaks: 0.1}
    limits: {signature: 8, peaks: 16, impacts: 24, discriminative: 8}
