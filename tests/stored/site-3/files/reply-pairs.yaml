name: reply-pairs
task: pairwise
source: written
bots:
  alpha: {backend: replies, file: alpha.csv}
  beta: {backend: replies, file: beta.csv}
raters_per_item: 8
simulated: true
