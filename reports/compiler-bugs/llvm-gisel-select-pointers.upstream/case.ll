target triple = "aarch64-unknown-linux-gnu"
@callees = external constant [8 x ptr], align 8

define void @subject0(i32 %v0) #0 {
block0:
  %v1.at = getelementptr ptr, ptr @callees, i64 0
  %v1 = load ptr, ptr %v1.at, align 8
  %t1 = icmp ugt i32 %v0, -1
  %v2 = select i1 %t1, ptr %v1, ptr %v1
  call void %v2()
  ret void
}

attributes #0 = { nounwind }
