typedef unsigned long long u64;
#define unfused(x) __extension__({ double r = (x); __asm__("" : "+w"(r)); r; })

void subject0(u64 v0, double v1) {
  u64 v2, v5, v7, next2, next5;
  double v3, v4, v6, next3, next4;
  next2 = v0; next3 = v1; next4 = v1; next5 = v0; goto block1;
block1:
  v2 = next2;
  v3 = next3;
  v4 = next4;
  v5 = next5;
  v6 = unfused((v1 + v3));
  v7 = (v5 + v5);
  if ((v7 == 0x0ull)) { next2 = v0; next3 = v4; next4 = v6; next5 = v7; goto block1; }
  goto block2;
block2:
  return;
}
