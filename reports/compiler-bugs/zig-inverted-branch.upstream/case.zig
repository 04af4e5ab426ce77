
export fn subject0(v0: f64) u64 {
    const v1: u64 = (if ((@abs(v0) < @as(f64, @bitCast(@as(u64, 0x43e0000000000000))))) @as(u64, @bitCast(@as(i64, @intFromFloat((if ((@abs(v0) < @as(f64, @bitCast(@as(u64, 0x43e0000000000000))))) v0 else @as(f64, @bitCast(@as(u64, 0x0)))))))) else (if ((v0 > @as(f64, @bitCast(@as(u64, 0x0))))) @as(u64, 0x7fffffffffffffff) else (if ((v0 < @as(f64, @bitCast(@as(u64, 0x0))))) @as(u64, 0x8000000000000000) else @as(u64, 0x0))));
    return v1;
}
