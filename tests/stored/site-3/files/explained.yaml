{name: explained, task: rationale, source: rationales.csv, screening: false, simulated: true}
