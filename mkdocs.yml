site_name: manycell
site_description: A test matrix runner for native code
# The pages then also open from the disk.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Learning:
      - tutorial.md
      - concepts.md
      - troubleshooting.md
      - migrating.md
  - Setting up:
      - matrix.md
      - builds.md
      - tests.md
      - benchmarks.md
      - files.md
      - secrets.md
      - platforms.md
      - clang-cl.md
      - sanitizers.md
      - gpus.md
      - emulated-gpu.md
      - ci.md
      - cluster.md
  - Reading results:
      - reports.md
      - findings.md
      - explain.md
      - timing.md
  - Reference:
      - commands.md
      - starting.md
      - trust.md
      - performance.md
      - corpus.md
      - architecture.md
