# A site may include or copy any file, so all but the last run on every commit.
- id: hacfg-check
  name: hacfg build --check
  description: Check a site, and fail unless its generated tree is current.
  entry: hacfg build --check
  args: [site.hac]
  language: python
  pass_filenames: false
  always_run: true

- id: hacfg-build
  name: hacfg build
  description: Check a site, and bring its generated tree up to date.
  entry: hacfg build
  args: [site.hac]
  language: python
  pass_filenames: false
  always_run: true

- id: hacfg-lint
  name: hacfg lint
  description: Check HTCondor, Slurm and munge files that are written by hand.
  entry: hacfg lint
  args: [.]
  language: python
  pass_filenames: false
  always_run: true

- id: hacfg-fmt
  name: hacfg fmt
  description: Lay site files out in the one style.
  entry: hacfg fmt
  args: []
  language: python
  files: \.hac$
