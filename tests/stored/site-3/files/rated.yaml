name: rated
task: static
source: written
bots:
  alpha: {backend: replies, file: alpha.csv}
  beta: {backend: replies, file: beta.csv}
raters_per_item: 8
items_per_rater: 20
pay: {currency: GBP, hourly: 9, seconds_per_item: 60, budget: 100, fee: 20}
simulated: true
