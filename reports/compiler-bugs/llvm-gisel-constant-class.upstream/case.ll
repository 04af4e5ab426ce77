target triple = "aarch64-unknown-linux-gnu"
@buffer = external dso_local global [4096 x i8], align 16

define void @subject0(i32 %v0) #0 {
block0:
  %v1 = bitcast i64 65537 to i64
  %t1 = getelementptr i8, ptr @buffer, i64 0
  store i64 %v1, ptr %t1, align 1
  %v2 = zext i32 %v0 to i64
  %v3 = bitcast i64 %v1 to i64
  %v4 = add i64 %v2, %v3
  %t2 = and i64 %v4, 2047
  %t3 = add i64 %t2, 0
  %t4 = getelementptr i8, ptr @buffer, i64 %t3
  store i64 %v1, ptr %t4, align 1
  ret void
}

attributes #0 = { nounwind }
