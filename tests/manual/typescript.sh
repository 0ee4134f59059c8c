# Sourced: sets NODE_PACKAGES to a folder with TypeScript and Node's types.

# They are Debian 12's. They are unpacked and not installed, so that the machine keeps its Node.
unpacked=${LANDFALL_TOOLS:-$HOME/.cache/landfall}/manual/debian
export NODE_PACKAGES=$unpacked/usr/share/nodejs
if [[ ! -d $NODE_PACKAGES ]]; then
  mkdir -p "${unpacked%/*}"
  download=$(mktemp -d "$unpacked.XXXXXX")
  (cd "$download" && apt-get download --quiet 'node-typescript=4.8.*' 'nodejs=18.*' 'node-undici=5.*')
  for package in "$download"/*.deb; do
    dpkg --extract "$package" "$download"
  done
  mv "$download" "$unpacked"
fi
