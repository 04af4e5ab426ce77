"""From the IR to LLVM IR, C, Zig and WebAssembly, by way of one small language without undefined behaviour."""
