# `make docs` builds the manual as a site. It links the README, docs/ and the examples into one folder first,
# so that a link which works in the repository works on the site too.
site_name: saltext-infra
site_description: Salt states for MAAS, OpenStack Octavia and AWS WAF
docs_dir: .site/source
site_dir: .site/html
use_directory_urls: false
exclude_docs: docs/generate/
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.superfences:
      custom_fences:
        - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format ""}

nav:
  - Overview: README.md
  - docs/README.md
  - Start:
      - docs/sandbox.md
      - docs/install.md
      - docs/first-plan-maas.md
      - docs/first-plan-octavia.md
      - docs/first-plan-wafv2.md
      - docs/adopt.md
  - Every day:
      - docs/plan-and-apply.md
      - docs/pull-requests.md
      - docs/drift.md
      - docs/progress.md
      - docs/linked-services.md
      - docs/troubleshooting.md
  - Bare metal:
      - docs/maas-racks.md
      - docs/maas-machines.md
      - docs/maas-groups.md
      - docs/maas-minions.md
      - docs/reinstall.md
      - docs/maas-interfaces.md
      - docs/maas-storage.md
      - docs/maas-networks.md
      - docs/maas-region.md
      - docs/maas-images.md
      - docs/address-pool.md
      - docs/maas-inventory.md
  - Load balancers:
      - docs/octavia.md
      - docs/octavia-traffic.md
      - docs/octavia-gate.md
      - docs/octavia-drain.md
      - docs/octavia-certificates.md
      - docs/octavia-admin.md
  - Firewalls:
      - docs/wafv2.md
      - docs/wafv2-incidents.md
      - docs/wafv2-permissions.md
      - docs/waf-classic.md
  - Moving and keeping up:
      - docs/from-terraform-and-ansible.md
      - docs/from-salt-formula-maas.md
      - docs/credentials.md
      - docs/upgrading.md
      - CHANGELOG.md
  - Look up:
      - docs/rules.md
      - docs/reference/maas.md
      - docs/reference/octavia.md
      - docs/reference/wafv2.md
      - docs/reference/waf_classic.md
      - docs/performance.md
      - docs/testing.md
  - Contribute:
      - CONTRIBUTING.md
      - docs/architecture.md
