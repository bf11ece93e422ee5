# These examples, like every text in this folder, are model-written.
instructions:
- context: ['Is parcel 1 here yet?']
  reply: Parcel 1 came at noon.
  answers: {sensible: 'yes'}
  why: It answers the question.
tutorial:
- context: ['Is parcel 2 here yet?']
  reply: Parcel 2 came at noon.
  answers: {sensible: 'yes'}
  why: It answers the question.
- context: ['Is parcel 3 here yet?']
  reply: Giraffe number 3 is a giraffe.
  answers: {sensible: 'no'}
  why: It is about something else.
qualification:
- context: ['Is parcel 4 here yet?']
  reply: Parcel 4 came at noon.
  answers: {sensible: 'yes'}
  why: It answers the question.
- context: ['Is parcel 5 here yet?']
  reply: Giraffe number 5 is a giraffe.
  answers: {sensible: 'no'}
  why: It is about something else.
- context: ['Is parcel 6 here yet?']
  reply: Parcel 6 came at noon.
  answers: {sensible: 'yes'}
  why: It answers the question.
- context: ['Is parcel 7 here yet?']
  reply: Giraffe number 7 is a giraffe.
  answers: {sensible: 'no'}
  why: It is about something else.
gold:
- context: ['Is parcel 8 here yet?']
  reply: Parcel 8 came at noon.
  answers: {sensible: 'yes'}
  why: It answers the question.
- context: ['Is parcel 9 here yet?']
  reply: Giraffe number 9 is a giraffe.
  answers: {sensible: 'no'}
  why: It is about something else.
- context: ['Is parcel 10 here yet?']
  reply: Parcel 10 came at noon.
  answers: {sensible: 'yes'}
  why: It answers the question.
attention:
- context: [This is a check.]
  reply: Answer no to this giraffe.
  answers: {sensible: 'no'}
