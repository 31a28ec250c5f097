# The little that the demos need. The versions are those of peers.yml.
channels: [conda-forge, nodefaults]
dependencies:
  - terraform=1.15.5
  - opentofu=1.11.5
  - terraform-provider-random=3.9.0
  - curl=8
