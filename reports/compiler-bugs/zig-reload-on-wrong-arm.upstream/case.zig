
export fn subject0(v0: u64, v1: u64, v2: u64, v3: u64, v4: u64) u64 {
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
    var next16: u64 = undefined;
    var next17: u64 = undefined;
    var next18: u64 = undefined;
    var next19: u64 = undefined;
    next5 = v0;
    next6 = v0;
    next7 = v2;
    next8 = v1;
    next9 = v1;
    next10 = v0;
    next11 = v0;
    next12 = v1;
    next13 = v0;
    next14 = v1;
    next15 = v0;
    next16 = v3;
    next17 = v1;
    next18 = v0;
    next19 = v1;
    block1: while (true) {
        const v5: u64 = next5; _ = v5;
        const v6: u64 = next6;
        const v7: u64 = next7; _ = v7;
        const v8: u64 = next8; _ = v8;
        const v9: u64 = next9;
        const v10: u64 = next10;
        const v11: u64 = next11; _ = v11;
        const v12: u64 = next12; _ = v12;
        const v13: u64 = next13;
        const v14: u64 = next14;
        const v15: u64 = next15;
        const v16: u64 = next16; _ = v16;
        const v17: u64 = next17;
        const v18: u64 = next18;
        const v19: u64 = next19;
        if ((v19 == @as(u64, 0x0))) {
            next5 = v10;
            next6 = v18;
            next7 = v0;
            next8 = v1;
            next9 = v15;
            next10 = v13;
            next11 = v0;
            next12 = v3;
            next13 = v19;
            next14 = v0;
            next15 = v14;
            next16 = v17;
            next17 = v9;
            next18 = v6;
            next19 = v2;
            continue :block1;
        }
        return v4;
    }
}
