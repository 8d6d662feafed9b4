//! Loads each descriptor in a folder and runs vyre's own audit on it, to be timed against `check`.

use std::error::Error;
use std::hint::black_box;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("expected a folder of descriptors")?;
    let (mut audited, mut skipped) = (0, 0);
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            match serde_json::from_slice(&std::fs::read(&path)?) {
                Ok(descriptor) => {
                    black_box(vyre_lower::audit(&descriptor));
                    audited += 1;
                }
                Err(_) => skipped += 1,
            }
        }
    }
    println!("{audited} audited, {skipped} skipped");
    Ok(())
}
