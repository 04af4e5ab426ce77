void ext0_v(void);

double subject0(double v0) {
  ext0_v();
  return v0;
}
