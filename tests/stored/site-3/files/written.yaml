{name: written, task: write, contexts: contexts.csv, items_per_rater: 2, simulated: true}
