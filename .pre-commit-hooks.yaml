# Rules look across files, so the hook takes whole folders in `args`, and not just the files that changed.
- id: fencepost-check
  name: fencepost check
  description: Finds what would break a Kubernetes rollout, a drain or a scale-up
  language: node
  entry: fencepost check
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json|jsonl|ndjson)$
