---
mode: latency
key:
  instructions:
    - 'ADD32rr EAX EAX EBX'
  config: 'fast'
measurements:
  - { key: time, value: 1.25, per_snippet_value: 2.5 }
error: ''
...
---
key: { instructions: [ 'SUB32rr EAX' ] }
measurements: []
error: 'crashed'
...
class,time
ADD32rr,1
