name: ranked
task: static
contexts: ten-contexts.csv
bots:
  alpha: {backend: replies, file: alpha.csv}
  beta: {backend: replies, file: beta.csv}
  gamma: {backend: replies, file: gamma.csv}
raters_per_item: 3
items_per_rater: 12
stop: ranking
screening: true
checks: {gold: 0.2, attention: 1}
examples: examples.yaml
recruit: {id_parameter: who}
simulated: true
