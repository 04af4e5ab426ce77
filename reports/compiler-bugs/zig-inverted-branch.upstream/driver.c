/* Calls subject0 and checks its calls, its result, the buffer and the callee-saved registers. See main. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long u64;
typedef u64 v128 __attribute__((vector_size(16)));
struct value { int size, is_float; u64 bits[2]; };
#define from_bits(x) (((union { double f; u64 u; }){.u = (x)}).f)

/* The same as subject0, but with junk on the stack and in spare registers, and known values in saved ones. */
u64 watched(double);

u64 buffer[512] __attribute__((aligned(16))), expected_buffer[512];
extern const u64 initial_buffer[512];
u64 kept[22], left[22]; /* x19 to x29, d8 to d15, SP, x30: the driver's own, and as the function left them */
static struct { int callee, count, places[1]; struct value result, arguments[1]; } calls[1];
static int input, calls_expected, calls_made;
#define FAIL(...) (printf("input %d: ", input), printf(__VA_ARGS__), puts(""), exit(1))

static void check(const char *what, const void *at, struct value expected) {
  u64 got[2] = {0, 0};
  memcpy(got, at, expected.size);
  if (expected.is_float && got[0] << 1 > 0x7ffull << 53) got[0] = -1; /* all NaNs are alike */
  if (got[0] != expected.bits[0]) FAIL("%s is %#llx, expected %#llx", what, got[0], expected.bits[0]);
  if (got[1] != expected.bits[1]) FAIL("the top half of %s is %#llx, expected %#llx", what, got[1], expected.bits[1]);
}

/* Where on_call finds an argument. */
#define X(n) (8 * (n))
#define Q(n) (64 + 16 * (n))
#define STACK(offset) (208 + (offset))
void expect_call(int callee, struct value result) {
  calls[calls_expected].callee = callee, calls[calls_expected].result = result, calls[calls_expected++].count = 0;
}
void expect_argument(int place, struct value value) {
  int call = calls_expected - 1, n = calls[call].count++;
  calls[call].places[n] = place, calls[call].arguments[n] = value;
}
void on_call(char *frame, int callee) {
  char what[64];
  int n = calls_made++;
  if (n == calls_expected || callee != calls[n].callee) FAIL("call %d, to ext%d, is not expected", n, callee);
  for (int i = 0; i < calls[n].count; i++) {
    sprintf(what, "argument %d of call %d", i, n);
    check(what, frame + calls[n].places[i], calls[n].arguments[i]);
    memset(frame + calls[n].places[i], 0xa5, calls[n].arguments[i].size);
  }
  struct value result = calls[n].result;
  memset(frame, 0xa5, Q(1));
  memcpy(frame + (result.is_float || result.size == 16 ? Q(0) : X(0)), result.bits, result.size);
}

static void start(int number) {
  input = number, calls_expected = calls_made = 0;
  memcpy(buffer, initial_buffer, sizeof buffer);
}
static void finish(void) {
  if (calls_made != calls_expected) FAIL("%d calls were made, expected %d", calls_made, calls_expected);
  if (left[19] != kept[19]) FAIL("SP is off by %lld", left[19] - kept[19]);
  for (int i = 0; i < 19; i++)
    if (left[i] != -(u64)(i < 11 ? 19 + i : i - 3))
      FAIL("callee-saved %c%d is not restored", i < 11 ? 'x' : 'd', i < 11 ? 19 + i : i - 3);
  for (int i = 0; i < 512; i++)
    if (buffer[i] != expected_buffer[i])
      FAIL("the buffer at byte %d is %#llx, expected %#llx", 8 * i, buffer[i], expected_buffer[i]);
}

#define JUNK "mov x17, 0xaaaaaaaaaaaaaaaa\n" \
    ".irp n,8,9,10,11,12,13,14,15,16,18; mov x\\n, x17; .endr\n" \
    ".irp n,8,9,10,11,12,13,14,15; mov v\\n\\().d[1], x17; .endr\n" \
    ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31; dup v\\n\\().2d, x17; .endr\n"
__asm__(
    ".pushsection .text; .balign 4\n"
    ".macro saved op, area; adrp x16, \\area; add x16, x16, :lo12:\\area\n"
    "  .irp r,x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,d8,d9,d10,d11,d12,d13,d14,d15,x17,x30\n"
    "  \\op \\r, [x16], 8; .endr; .endm\n"
    "watched: mov x17, sp; saved str, kept\n" JUNK
    "  ldr x9, =8320; sub sp, sp, x9; 1: stp x17, x17, [sp], 16; subs x9, x9, 16; b.ne 1b\n"
    "  .irp n,19,20,21,22,23,24,25,26,27,28,29; mov x\\n, -\\n; .endr\n"
    "  .irp n,8,9,10,11,12,13,14,15; mov x16, -\\n; mov v\\n\\().d[0], x16; .endr\n"
    "  bl subject0; mov x17, sp; saved str, left; saved ldr, kept; mov sp, x17; ret; .ltorg\n"
    /* Every callee destroys all that the ABI lets it. */
    "callee: sub sp, sp, 208; str x30, [sp, 192]\n"
    "  .irp n,0,1,2,3,4,5,6,7; str x\\n, [sp, 8 * \\n]; str q\\n, [sp, 64 + 16 * \\n]; .endr\n"
    "  mov x0, sp; mov x1, x17; bl on_call\n" JUNK
    "  .irp n,1,2,3,4,5,6,7; mov x\\n, x17; dup v\\n\\().2d, x17; .endr\n"
    "  ldr x0, [sp]; ldr q0, [sp, 64]; ldr x30, [sp, 192]; add sp, sp, 208; ret\n"
    ".irp n,0,1,2,3,4,5,6,7; ext\\n: mov x17, \\n; b callee; .endr\n"
    ".data; .balign 8; .global callees; callees: .irp n,0,1,2,3,4,5,6,7; .quad ext\\n; .endr; .popsection\n");

int main(void) {
  u64 result;
  start(1);
  memcpy(expected_buffer, buffer, sizeof buffer);
  result = watched(from_bits(0x3ff0000000000000));
  check("the result", &result, (struct value){8, 0, {0x1}});
  finish();
  puts("ok");
}

const u64 initial_buffer[512] = {
0x971edd20ae158c7f, 0xd335ebcd8e39e674, 0x89edb159a3b8de14, 0xa8ff0c48ce69a53f, 0xa55d4be5273ef5de, 0x35b5a2f75db14a0a, 0xc70e6a96ac956472, 0x9d07b14cf84898f3, 0x5c730a9a56e7c20e, 0x87bee5fe83f01706, 0xbf15ef785ec4d2fc, 0xa7227e514374d1e6, 0x2e261e08daf78856, 0x307555c69c06bd5f, 0xd4de478e44b939c9, 0x1738a86b6638ea31, 0x191153e42ca42b4b, 0xd8316f358af30af4, 0xc3ff0d7029da1cf2, 0x1a3a2f45c451dcad, 0x300dbaaa68935be1, 0xe43d7e92bd499d1d, 0x3444a30ff81df958, 0x2b4b9fcb4de82df4, 0xdae67f2a6986a1ad, 0x60b8023be4dc005b, 0xe1f37a035bb08a2f, 0x902fb2415fdff9ea, 0xceb6509f9bf202a7, 0xea08faf33be89dec, 0x4104b76ad42f4bc4, 0x69db3362cc70ef5b, 0xab96ca6fa86f4880, 0x29486f41cc70100c, 0x55e6bd70656b3c5c, 0x34ec5419e10909d7, 0xef800d356a131374, 0xff5f4516045be430, 0xe0088ef4860c4138, 0x1c1981f877c83b82, 0xd644eeb07233b4fb, 0x649e00d19ac28044, 0x8460e737eef9fa6f, 0x736085f50feccee1, 0xbc7c4423e7d70c29, 0x13da57b3321096f2, 0x171a4c2740bd8943, 0x44a94103493db5fc, 0x32027aef9d919568, 0xc8cc23a19e43c156, 0xa8c683dace65b629, 0x45a2a23fa1660e4f, 0x92aed692dc02174e, 0x4257e4a1514f3f9a, 0x456e98c847cba0ba, 0xc9c2823a942de9b6, 0x52b6267a48c28068, 0xf7190ae9341e8305, 0xf0f185704e9a7c8a, 0xbb403d490356910, 0x7ee3bad5e2b7d872, 0x51863bfdb7d05701, 0x9f0abf106c331b9f, 0x89e03b3adb25c879,
0x296c8a74e8c85051, 0xa3fccf08d76dc5c, 0xa27ecdf3e993d8bd, 0x7dd4da112c83d265, 0x8346b3392ed7481f, 0x3edeeb3ec21cd3e5, 0xdf286d7faf361d61, 0x2b6dabbdabe43ff5, 0xcc48b62bce6b52e7, 0xf496b1334300d502, 0x5c58e5b9bd72aa0d, 0x6924544ecbb6d61c, 0x9ba5d19bb4fffa1a, 0x3f757b3886b6de7a, 0xa8ae10fcbeaf7480, 0x4713816f15c23e8f, 0x6cdf5355fc9e9b96, 0x2160d61ea4abe7ff, 0x72377ffbd676e83d, 0xf35e4a0649dc26f6, 0x9c53c414271bec32, 0xefbbc8f8dc32f0a1, 0x79591b103b9afe5d, 0x286fd030007ca577, 0x24756033f1686a18, 0xc8845af34ec22ab0, 0x32fa2b6b25c5e83a, 0xecb13ec0cb18fd10, 0x59bf4e513c0074d7, 0x41a1a7e3419ab9e5, 0xdb1206b5c53020ca, 0xb0ac9db8d2868fcf, 0x3245bef473ce3f00, 0x1d78116e01f47691, 0xcd38d8bcd1669919, 0x2c9180b1e1b7dc8, 0x42e7fe421e8918af, 0x8485ecb8b28be3a2, 0x75ef2282d0fc79d1, 0xac59b2126734ce84, 0x1027195166c0d0e9, 0x8c6b308cb48ccef2, 0xbfb59e1a9423e265, 0x825ba298a4aa0ce3, 0xe1492dabbe64ac5e, 0x5e630f8aa8fa414f, 0x35238dfbc170a420, 0x2d025b47a8061df7, 0x1b9f20f63d016380, 0xd04c54d6d09bb3d, 0x1d6b1e603f03cd5b, 0xe89d5476f6dfd239, 0x5c8fb54c354da101, 0x12edf9d8967e9369, 0xed2dd0d658879648, 0x72e6e50d258bf25a, 0x75aaf95ed33d468, 0xbde72c8b1c0ef5fd, 0x68a8412c1b28d3b4, 0xe6888a7f15c563d9, 0x5eced99c9a35dcec, 0xf22247fc709fd58b, 0xd530645cbc5bafa5, 0xfb7d14d9563f5b0d,
0xef054e5f59acc6eb, 0x9ffdd86255c4f792, 0x141e1faf3d67ba8e, 0x3befdecfc3375833, 0x6279eb481a62bab6, 0x426ae23e1890c5c8, 0xcaaa4d81b28b4e4b, 0xb546968fcc5f5b48, 0xfa90dcd93910c39e, 0x134e2c70faff33b9, 0x5f7fe5728ef55308, 0x3d18f9a8268342a9, 0xbf80aa4e5ef07a20, 0xa9998254d6f6885a, 0x6252ecbf8b0fb523, 0xcf3c387b5eea5b96, 0xfe9a18b623a8b772, 0x3981012af4348cbf, 0x96c619aacf4e51d5, 0x97e65e00f6a90405, 0xd11fded5c9e76fa0, 0x4665b794f64c1d8f, 0xbd235aab06aa480, 0xb1b5e307ba7de76, 0x732ff577c0505f5f, 0xb60bb77db49f64c9, 0x6cd29ca59b0c7e25, 0x63b21236d0ff637f, 0xa88dce86f8999d3b, 0x8c7c2ad9470f0d8, 0xc0c61fc822550239, 0xc0502431239970a5, 0x727f31e50a12ef8d, 0x135be65dd1297a23, 0x92cfcce62aba5567, 0x577f47a8d28764cc, 0x25f7868ab8bf0558, 0x6ec200a2f34ed8bc, 0xcde93c2d3aee4ec0, 0x26d1e6ec4d674acf, 0xe2d5fb57071751c1, 0x1f6a6857fd12e95, 0x8ccdbd390e9c3c4c, 0x3ddc104db2b57964, 0xf0d7fa0073325b55, 0xbe3386c1316dd2, 0xec80314adea6aafa, 0x3344e80998f80b73, 0xdb9d334cb974988a, 0x949099b14c901cae, 0x2c2a90395bbb09b2, 0xdb5c9294a6c2271d, 0xcc2bcacc6de450f7, 0xd8fdbb432ce0f86, 0x4eb772b0eb5766ce, 0xd617de0ddd5735bc, 0x562e9d1d87176c, 0xa8d87c4d40f6678e, 0xabb47b9ce749f57c, 0x1275c87abb0521e7, 0xc8b17ee37da34385, 0xb5b403c20f14b4ab, 0x116846fc6da196f0, 0x6bbc288b289be97b,
0x7a02eff43a0b7682, 0xd791633b26175845, 0xc2668181e15991e4, 0xd84e00c5a0907f84, 0x923ae8efc1bfc422, 0x74e2c08bdc040243, 0xc5fcd0211ec0de6b, 0xffbf6e8d99afd7e8, 0xdd056f9c4e454796, 0x214da43cf21d4c90, 0x90969a8242403eac, 0x8d6d89559e116182, 0x9f031e82f801557e, 0xedb5b9db455f72e1, 0xe0aca4a64bc587e0, 0x250689b0a82187ad, 0x32d35696eeac7788, 0xc99ff71fc84b8790, 0x5293d78b763daebc, 0xd48d331bdc77fbf6, 0x45dd926d38cde8b4, 0x1fe62eb2e0ef2365, 0xd0305a5ba28f1a3, 0x84338e4508a5345b, 0x54c11987b8b71b4a, 0xec771f62a95a75af, 0xa4e7c8658d1522e6, 0x25a634384e0964cf, 0x223faa01c171573c, 0x820707bab13d9893, 0x98f4b898ec107614, 0xc5672e4d3eb51159, 0x2ed5e8131dc5446c, 0xe7665a09ef2ebfde, 0x8797a3d099214c14, 0x8b83b0f17c38465b, 0x1a8d824c5a58f6d6, 0x4d81dc839518658d, 0xc62e5aa36a8f14d9, 0xd0c85df25a559eb8, 0x1d07f5baaa0c141e, 0x46bb87f3cf93d549, 0x3bfda33646d0b3e9, 0xf786f0c1023c68f6, 0x129377e4409d9d40, 0x7782731106c911dc, 0xec0b9f2a0070d801, 0xc4889d776d72d349, 0xad0f83738629a56a, 0x238c288f9e57e4d8, 0xd9d23ed762567b00, 0xc9bd03323f1f4918, 0x39a7fb9df9e27928, 0xb5017888c3259d82, 0xed08feb51b7c1c80, 0x416eb614171531e8, 0x80743908174d0c8c, 0xdef7f48646e2ad3c, 0x5ddcf174a6cad089, 0x4564e6a5df44cf7c, 0xf8320174e1d668da, 0xc1f3c267b7809e83, 0x37aac5fba1733a58, 0x5fb339ac3238ebc2,
0xddb4ecc88dd0e3c1, 0x7b5fb14236048b14, 0xb01a043558b5a8f8, 0x8f80298e1a1c5b7c, 0x3d479727d0d68b6d, 0x7b7d6cc78631984e, 0x8c4d6f1db4bcec3e, 0x8311943bb632edb3, 0xef5c389e9a3a88ab, 0x783954d202412bdc, 0x70baf2e0ce6839f7, 0x23004c46b3d0a274, 0x775a522e24cc6d5b, 0xf639fe4d8b47b22a, 0x7caa8da9630b82df, 0x57ffb99ac699ddd7, 0x216b7f6d09f4bc15, 0x47611845505e9961, 0xcb649b9758ddc155, 0xc6de58fe6f8722e0, 0xd4f9925a08efbf6f, 0x6965d04f2658fa80, 0xf9d7d1939cfc2b9a, 0x5715ac8d26005c4f, 0x28fed25f0b18f9ee, 0xe04007c8ca0bef83, 0xd3aeaef533077694, 0xfca0d2eb95f4d4cf, 0x63e80bf5cd335521, 0xe8c462fb43e68f25, 0xf966a0a03fe01cc5, 0x917d94b7cfbc26dd, 0xa3714cded51b27e4, 0x893535b9dec82429, 0x7713f16dd05725a0, 0xea58b4852323e9e9, 0xc5efb74c3a65ae8a, 0xff5acfb566a3ba8d, 0xfc5c90f8f2af059e, 0x9d48990a4220104c, 0x67e0e946189be15b, 0x24b211822897dab9, 0x9f090041e420fb8, 0x440c8b544de4009e, 0x85596df718884a46, 0x9d83d08bc437c436, 0xf8a3d3005e98cec2, 0x59ca567c2443532d, 0x3ad890a0a04d4cb8, 0x666c468f037ab764, 0x2f46763cbba9f035, 0x89b543f89f4facb7, 0xca09ae8816322b17, 0x94b425e2bc1d3702, 0xb11dbf9f0bd1593c, 0xbfc88cfecae1b6ed, 0xc532dae148588015, 0x2d79b510984875d0, 0x532bea647d25de7f, 0x28639ba3d6133697, 0x9c77497461725a83, 0x23f1eb2a4996bcdc, 0xa42c6bd89112f389, 0xc7d993597da90f4b,
0x437291893f42e0ae, 0x42e62c679be6c8b4, 0x4e306e0bae67a91, 0xc17bc91a11c1fb8a, 0x4d1b18d08501e24, 0xd692e1f77cc650da, 0x9b266735b4569f05, 0x733df08fad170755, 0xf3685de54d539c8a, 0xb7a4511f05eca6c4, 0xd75798a860fbff5f, 0xa0cfa7fbbaef5d2c, 0x61147e2c20a0d0d3, 0xcb14ba4a6f08707f, 0xddf51f02f6c0623b, 0xb1968091007f382b, 0x28dc05ef83594100, 0xd2ca29a83622dc19, 0xffeb406ff8ae5501, 0x5233b34890570d09, 0xb06212fa6066cede, 0xff5dc880006810e4, 0xa4e01cb2dcdf70ec, 0x4180e45f264d8f8d, 0xa6e647f729dee5c4, 0xb8973d011521d36b, 0x7a925ac2744d7b5, 0x51f18fd1cc4df95e, 0x9ee09d63245b45af, 0x7e86b25e017809bd, 0xd1f4b75af2c8ff7f, 0x381a4a23078f060e, 0x9761749966d2bc7f, 0x103b3788225d618c, 0x58c4055893d1e593, 0xdc69aba8659003c, 0x6dd258b1c85d8ce5, 0xbe8620bf6e63c16a, 0xe4a8e2c26434b188, 0x3172534a3dd761cd, 0x345063082c6a408a, 0xd106529979c5cc68, 0x8c0cbec72a000830, 0xbbff051af91e8d31, 0xb8704e69ac219b0f, 0x1da8d89f8df72294, 0x26284c2520bb2b1c, 0x501fc6a947c33852, 0xed7effef8ff2cd93, 0xe495088b323b6a62, 0xfee46b5c77856e7b, 0x314e47edd1a905ec, 0x325547cb68a31496, 0x7ee11cf3445d4907, 0x6c79f08deba557a7, 0xa0030328035f0eea, 0xb0c1a41e1b6bd21, 0xa72af92510061180, 0x4f85d420ce25c55, 0x20aa62ce3b0957cd, 0xa8b6a1e832ae92ca, 0xe7859e621019c958, 0x42acf7f0cc5e6f55, 0xf45aeae22f50336c,
0x8b87a4b0db56837, 0x1539de3211354729, 0x53b28d69018b69bf, 0x2a810957239948ee, 0xc63f406428c7a380, 0xae1fac276832e98e, 0x73ee042650e5e58d, 0x4850ebf61a46cd67, 0x6041d500d5b9ee88, 0xd91b274e66a5a349, 0xa25d6b04cb5d6943, 0x1c4d326037d0cfe3, 0xe1f8dc7175928bf6, 0xf7c9ca17d86028ec, 0x1c2eb64ce1cd89ab, 0x220baa76135431b, 0x367d4711c3e830fb, 0x6a9dc5a4a848143f, 0xa792d5497a0f1f, 0x3b4a3c8479f48770, 0xe5cf205f3860e3ec, 0x11b1f776a09b1fd, 0xfae77794822af893, 0x4d4a58821f891f6f, 0x6a4a61d7c88308d, 0xed3f7d679eed99ad, 0x16892ce299a1b541, 0x53d4f908c4f2feb8, 0x18d15306bf877640, 0x409ee6b29a4c6d37, 0x4510624be45c1ed1, 0x7d1ea89914be16f6, 0xfec3f5c64b9d17b5, 0x15491732eb52d868, 0x2d4fa548618e1bc5, 0x3b7f1510bafbfc1e, 0x74af87e2be3cb20c, 0x97c99c418791163c, 0x6dc6e581631ddfd1, 0xbfd8305d9ec3763b, 0x6114eac500c0ca9d, 0xb9818cef1cde7dd5, 0x6f25302ff5a06975, 0xd5ae67bb9032d9df, 0xf9a1fe8547186dba, 0xd42dc7edc1888d42, 0xf05aabbbae330490, 0xf685b8e1bc48b126, 0x825bf4d7601cf4a6, 0xc3b3b36b9abdfe30, 0x38bcca8f8fcf717a, 0xff405256bcc1ff7, 0x83b25041b8e4a635, 0xb57ccb838c49dfd, 0xaeb9f7694533a131, 0x4e330f8fac4814a1, 0xe4c267fc88a4ae3b, 0x28cc51c5cb0ada62, 0x4d0793a4505a0772, 0x91d79648aa3ea467, 0x373e99cbc7b9de11, 0x3101d40ec269129b, 0x2a541d7dc701192a, 0x9ad0f8224a0439b7,
0xf500eabfcde60ad, 0x85d7c54855e724bc, 0x3d350007482f4f81, 0x29b341b776194918, 0x98e7f4a28d221c6e, 0x529c2857b955d59b, 0xc39f1bcc8b83bc7b, 0x927f6e90e695abf9, 0x1d33b95fb84ea4ad, 0xf9e577d33c4bf624, 0xd83f6bdd6661fcf4, 0xbae201401aede7fa, 0xb51bc7a86d18df7, 0xccf050dba535d2f0, 0x8841bb9194c38c0c, 0xff4b90874613e055, 0x11773dde11c123b, 0x43da38c719ba13, 0x75ae1742fd7b4126, 0xab1ff7ecd5dbfe29, 0x3bc07a5b43d73607, 0xcf051c51207e62f3, 0x8e9bfa5148efd192, 0x1ca7d4bf81525e64, 0x985fa91a65977a10, 0x2385ff9a5a32e96, 0xa908f46215973f55, 0x2e3e2e9e999e00f3, 0xc9f042e1f0678ccc, 0x67dc3777b29ed6b8, 0x8d092e280a8e873e, 0xc9435c446365982f, 0xae9603986a1c48c6, 0x1e1f424cc74ee6d3, 0x699bc4b0478a6992, 0x4a5267b4c45616a6, 0x8ff06a52fc241037, 0x476fa923154e1116, 0x99c69bb75ed6c74, 0x2654219cbc741138, 0xbd7ea37a0df5d397, 0x89d8310d1748a567, 0xbea76cd6b9836778, 0xa805569967f13ec4, 0x2781d70f0700d8f4, 0xc989f0e351382b3b, 0x7085e70fa19ab27a, 0x205e9a1f6ede9052, 0xb8e1c13b11afbe8e, 0x39508123df54fd79, 0x14bf98bc195c25c3, 0xfe0ecafd332c1c59, 0xb0ccf4807081550c, 0x5d679eebd0f33fa0, 0xe557e3ef86623f79, 0xe040e7342d7f1347, 0x298d8375fba7124a, 0x2c33111d3594b5d1, 0x31590ecfb256baad, 0x871b5ad28c2f096a, 0xecaf8ca9ace6e797, 0x3b84e418bd763112, 0xdecef2975a80c4c0, 0xc00e543a24bb9a7c,
};
