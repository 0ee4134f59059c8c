//! Has Cargo notice a file that is added to the catalog. It notices a changed one by itself.

fn main() {
    println!("cargo::rerun-if-changed=catalog");
}
