name: live
task: chat
bots:
  kind: {backend: openai, url: 'http://127.0.0.1:8123/v1', model: echo, system: Be kind.}
  terse: {backend: openai, url: 'http://127.0.0.1:8123/v1', model: parrot, system: Be brief.}
chats_per_bot: 6
items_per_rater: 1
turns: [4, 6]
chat_questions:
- {name: enjoyed, text: 'How good was the chat?', type: likert}
options: {deadline_seconds: 300}
pay: {currency: GBP, hourly: 9, seconds_per_item: 60, budget: 100}
simulated: true
