name: preparing
task: static
contexts: contexts.csv
bots:
  slow: {backend: openai, url: 'http://127.0.0.1:8123/v1', model: slow}
simulated: true
