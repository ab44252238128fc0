fn main() {
    // These are embedded, and cargo would not otherwise notice a new file in them.
    println!("cargo::rerun-if-changed=src/view/assets");
    println!("cargo::rerun-if-changed=library");
}
