name: trying
task: static
contexts: contexts.csv
bots:
  plain: {backend: generic}
simulated: true
