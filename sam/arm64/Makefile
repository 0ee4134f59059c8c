# Written by `landfall template`, for this clone. `sam build` runs it.
build-%:
	@cargo run --quiet --bin landfall -- build --architecture arm64 --sam-resource $*
