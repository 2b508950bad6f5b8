fn main() {
    // A name lookup for a key URL cannot be interrupted, so its thread may outlive MODULE UNLOAD.
    // This keeps the code that it runs mapped.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
