# Use scripts/manual, which makes docs_dir.
site_name: doorward
docs_dir: build/manual-source
site_dir: build/manual
use_directory_urls: false
strict: true
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the internet.
  navigation_depth: 3
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Overview: README.md
  - Getting started:
      - docs/try.md
      - docs/build.md
      - docs/hardware.md
      - docs/install.md
  - Guides:
      - docs/guides.md
      - docs/enrolment.md
      - docs/one-trait.md
      - docs/access.md
      - docs/rosters.md
      - docs/cards.md
      - docs/hub.md
      - docs/backups.md
      - docs/restoring.md
      - docs/log.md
      - docs/audit.md
      - docs/alerts.md
      - docs/mqtt.md
      - docs/evaluation.md
      - docs/training.md
  - Reference:
      - docs/commands.md
      - docs/reference.md
      - docs/screens.md
      - docs/api.md
      - docs/python.md
      - docs/data.md
      - CHANGELOG.md
  - How it works:
      - docs/door.md
      - docs/performance.md
      - docs/iris.md
      - docs/locator.md
      - docs/palm.md
      - docs/gabor-lda.md
      - docs/bat-bp.md
      - docs/cnns.md
      - docs/simulation.md
      - docs/system-test.md
      - docs/development.md
