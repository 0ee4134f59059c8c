# The manual as a site, which docs/site builds. Paths are from the repository's root: see docs/site_hooks.py.
site_name: Landfall
strict: true
use_directory_urls: false
hooks: [docs/site_hooks.py]
extra_css: [docs/site.css]
watch: [README.md, CHANGELOG.md, ARCHITECTURE.md]

theme:
  name: material
  font: false # The theme's fonts would come from the network.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# Their table leads to them.
not_in_nav: /docs/providers/*.md

nav:
  - Overview: README.md
  - Start:
      - docs/start/install.md
      - docs/start/quickstart.md
      - docs/start/concepts.md
      - docs/start/stripe.md
  - Guides:
      - docs/guides/sources.md
      - docs/guides/register.md
      - docs/guides/reconcile.md
      - docs/guides/custom-providers.md
      - docs/guides/redact.md
      - docs/guides/cleff-and-properly.md
      - docs/guides/hookdeck.md
      - docs/guides/destinations.md
      - docs/guides/auth.md
      - docs/guides/routing.md
      - docs/guides/filters.md
      - docs/guides/transforms.md
      - docs/guides/order.md
      - docs/guides/exactly-once.md
      - docs/guides/handlers.md
      - docs/guides/test-events.md
      - docs/guides/sam-local.md
      - docs/guides/deploy.md
      - docs/guides/terraform.md
      - docs/guides/drill.md
      - docs/guides/domain.md
      - docs/guides/environments.md
      - docs/guides/console.md
      - docs/guides/team-console.md
      - docs/guides/api.md
      - docs/guides/find.md
      - docs/guides/erase.md
      - docs/guides/jobs.md
      - docs/guides/audit.md
      - docs/guides/monitoring.md
      - docs/guides/runbooks.md
      - docs/guides/recovery.md
      - docs/guides/upgrade.md
      - docs/guides/restore.md
      - docs/guides/teardown.md
  - Providers: docs/providers/index.md
  - Reference:
      - docs/reference/configuration.md
      - docs/reference/provider-keys.md
      - docs/reference/secrets.md
      - docs/reference/commands.md
      - docs/reference/providers.md
      - docs/reference/receiving.md
      - docs/reference/headers.md
      - docs/reference/logs-and-metrics.md
      - docs/reference/stack.md
      - docs/reference/storage.md
      - CHANGELOG.md
  - Explanation:
      - docs/explanation/guarantees.md
      - docs/explanation/spill.md
      - docs/explanation/duplicates.md
      - docs/explanation/retries.md
      - docs/explanation/order.md
      - docs/explanation/performance.md
  - Contributing:
      - ARCHITECTURE.md
      - docs/contributing/testing.md
      - docs/contributing/providers.md
      - docs/contributing/releases.md
      - docs/contributing/manual.md
