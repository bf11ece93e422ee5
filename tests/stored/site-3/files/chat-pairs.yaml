{name: chat-pairs, task: pairwise, source: live, raters_per_item: 8, simulated: true}
