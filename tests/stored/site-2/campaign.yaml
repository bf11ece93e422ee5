name: pilot
task: static
contexts: contexts.csv
bots:
  hosted: {backend: openai, url: "http://127.0.0.1:8123/v1", model: echo}
  smol: {backend: transformers, model: HuggingFaceTB/SmolLM2-135M-Instruct}
