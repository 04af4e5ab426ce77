
export fn subject0(v0: u64) void {
    var next1: u64 = undefined;
    var next2: u64 = undefined;
    var next3: u64 = undefined;
    var next4: u64 = undefined;
    var next5: u64 = undefined;
    var next6: u64 = undefined;
    var next7: u64 = undefined;
    var next8: u64 = undefined;
    var next9: u64 = undefined;
    var next10: u64 = undefined;
    var next11: u64 = undefined;
    var next12: u64 = undefined;
    var next13: u64 = undefined;
    var next14: u64 = undefined;
    var next15: u64 = undefined;
    next1 = v0;
    next2 = v0;
    next3 = v0;
    next4 = v0;
    next5 = v0;
    next6 = v0;
    next7 = v0;
    next8 = v0;
    next9 = v0;
    next10 = v0;
    next11 = v0;
    next12 = v0;
    next13 = v0;
    next14 = v0;
    next15 = v0;
    block1: while (true) {
        const v1: u64 = next1;
        const v2: u64 = next2;
        const v3: u64 = next3;
        const v4: u64 = next4;
        const v5: u64 = next5;
        const v6: u64 = next6;
        const v7: u64 = next7;
        const v8: u64 = next8;
        const v9: u64 = next9; _ = v9;
        const v10: u64 = next10;
        const v11: u64 = next11;
        const v12: u64 = next12;
        const v13: u64 = next13;
        const v14: u64 = next14;
        const v15: u64 = next15;
        if ((v8 == @as(u64, 0x0))) {
            next1 = v12;
            next2 = v10;
            next3 = v5;
            next4 = v8;
            next5 = v8;
            next6 = v7;
            next7 = v3;
            next8 = v2;
            next9 = v1;
            next10 = v13;
            next11 = v4;
            next12 = v6;
            next13 = v14;
            next14 = v11;
            next15 = v15;
            continue :block1;
        }
        return;
    }
}
