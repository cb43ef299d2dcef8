# Rules look across files, so the hook takes whole folders in `args`, and not just the files that changed.
- id: fencepost-check
  name: fencepost check
  description: Finds what would break a Kubernetes rollout, a drain or a scale-up
  language: node
  # Otherwise pre-commit takes the system's Node, however old.
  language_version: 24.16.0
  entry: fencepost check
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json|jsonl|ndjson)$
