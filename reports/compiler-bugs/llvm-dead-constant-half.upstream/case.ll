target triple = "aarch64-unknown-linux-gnu"
declare void @ext0_vw(i32)

define void @subject0() #0 {
block0:
  %v0 = bitcast i64 8589934081 to i64
  %v1 = trunc i64 %v0 to i32
  call void @ext0_vw(i32 %v1)
  ret void
}

attributes #0 = { nounwind }
