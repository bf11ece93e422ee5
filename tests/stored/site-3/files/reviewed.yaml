name: reviewed
task: review
source: live
chat_questions:
- {name: enjoyed, text: 'How good was the chat?', type: likert}
simulated: true
