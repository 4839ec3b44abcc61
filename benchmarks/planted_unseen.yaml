# For planted.py --bugs. A second model wrote these without seeing the first set or the tracer's code.
ledger-long:
  kind: long
  fails: {os: windows}
  code: |
    #include <time.h>
    typedef struct { const char *name; int cents; int quantity; } item;
    typedef struct { item *items; size_t n, cap; time_t opened; } ledger;
    static void grow(ledger *l) {
        if (l->n < l->cap) return;
        l->cap = l->cap ? l->cap * 2 : 2;
        l->items = realloc(l->items, l->cap * sizeof(item));
    }
    static void add(ledger *l, const char *name, int cents, int quantity) {
        grow(l);
        item it = {name, cents, quantity};
        l->items[l->n++] = it;
    }
    static unsigned long name_hash(const char *s) {
        unsigned long h = 5381;
        while (*s) h = h * 33 + (unsigned char)*s++;
        return h;
    }
    static int64_t line_total(const item *it) {
        long price = it->cents;
        int64_t t = price * it->quantity; /* BUG */
        return t;
    }
    static int seen[16];
    int64_t invoice(void) {
        ledger l = {0};
        l.opened = time(NULL);
        add(&l, "stainless bolts", 25, 4000);
        add(&l, "industrial washers", 3, 100000);
        add(&l, "gas turbine blade", 1500000, 3000);
        add(&l, "paint", 999, 3);
        int64_t sum = 0;
        for (size_t i = 0; i < l.n; i++) {
            seen[name_hash(l.items[i].name) % 16]++;
            sum += line_total(&l.items[i]);
        }
        free(l.items);
        return sum;
    }
  check: |
    int64_t invoice(void);
    assert(invoice() == 100000 + 300000 + 4500000000LL + 2997);
wav-header:
  kind: byte order
  fails: {arch: s390x}
  code: |
    struct wav { uint16_t channels, bits; uint32_t rate, bytes; };
    static int big(void) { union { uint16_t v; uint8_t b[2]; } u = {1}; return u.b[0] == 0; }
    static uint32_t le32(const uint8_t *p) {
        uint32_t v;
        memcpy(&v, p, 4);
        return big() ? __builtin_bswap32(v) : v;
    }
    static uint16_t le16(const uint8_t *p) { return p[0] | p[1] << 8; }
    static int parse(const uint8_t *p, size_t n, struct wav *w) {
        size_t at = 0;
        while (at + 8 <= n) {
            uint32_t len = le32(p + at + 4);
            const uint8_t *body = p + at + 8;
            if (!memcmp(p + at, "fmt ", 4)) {
                w->channels = le16(body);
                w->rate = le32(body + 2);
                memcpy(&w->bits, body + 6, 2); /* BUG */
            } else if (!memcmp(p + at, "data", 4)) {
                w->bytes = len;
                return 0;
            }
            at += 8 + len;
        }
        return -1;
    }
    int frames(const uint8_t *p, size_t n) {
        struct wav w = {0};
        if (parse(p, n, &w)) return -1;
        unsigned frame = w.channels * (w.bits / 8);
        return w.bytes / frame;
    }
  check: |
    int frames(const uint8_t *, size_t);
    static const uint8_t f[] = {'J','U','N','K',2,0,0,0,9,9,'f','m','t',' ',8,0,0,0,2,0,0x44,0xac,0,0,16,0,'d','a','t','a',0,4,0,0};
    assert(frames(f, sizeof f) == 256);
base64-table:
  kind: char's sign
  fails: {arch: aarch64}
  system: make
  code: |
    static char table[256];
    static void init(void) {
        const char *a = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        memset(table, -1, sizeof table);
        for (int i = 0; a[i]; i++) table[(unsigned char)a[i]] = i;
    }
    static int checksum(const char *s, int n) {
        unsigned sum = 0;
        for (int i = 0; i < n; i++) { char c = s[i]; sum += c & 0xff; }
        return sum & 0xff;
    }
    int last_sum;
    int decode(const char *in, char *out) {
        unsigned acc = 0; int bits = 0, n = 0;
        init();
        last_sum = checksum("caf\xc3\xa9", 5);
        for (; *in && *in != '='; in++) {
            int v = table[(unsigned char)*in]; /* BUG */
            if (v < 0) continue;
            acc = acc << 6 | v;
            bits += 6;
            if (bits >= 8) {
                bits -= 8;
                out[n++] = acc >> bits;
            }
        }
        return n;
    }
  check: |
    int decode(const char *, char *);
    char out[64];
    assert(decode("aGVsbG8g\nd29ybGQ=", out) == 11);
    assert(!memcmp(out, "hello world", 11));
extent-size:
  kind: size_t
  fails: {bits: 32}
  system: meson
  code: |
    typedef struct node { struct node *next; uint32_t block, count; } node;
    typedef struct { node *buckets[8]; node *all[8]; int n; uint32_t block_size; } disk;
    static unsigned slot(const void *p) { uintptr_t x = (uintptr_t)p; return (x >> 4 ^ x >> 9) & 7; }
    static void track(disk *d, uint32_t block, uint32_t count) {
        node *e = calloc(1, sizeof *e);
        e->block = block; e->count = count;
        unsigned s = slot(e);
        e->next = d->buckets[s];
        d->buckets[s] = e;
        d->all[d->n++] = e;
    }
    static size_t find(const disk *d, uint32_t block) {
        for (int i = 0; i < d->n; i++)
            if (d->all[i]->block <= block && block - d->all[i]->block < d->all[i]->count) return i;
        return (size_t)-1;
    }
    static uint64_t end_of(const disk *d, const node *e) {
        size_t blocks = e->block + e->count;
        return blocks * d->block_size; /* BUG */
    }
    uint64_t high_water(void) {
        disk d; memset(&d, 0, sizeof d);
        d.block_size = 4096;
        uint32_t starts[] = {10, 5000, 2000000, 70000};
        for (int i = 0; i < 4; i++)
            if (find(&d, starts[i]) == (size_t)-1) track(&d, starts[i], 16);
        uint64_t top = 0;
        for (int i = 0; i < d.n; i++) {
            uint64_t end = end_of(&d, d.all[i]);
            if (end > top) top = end;
        }
        return top;
    }
  check: |
    uint64_t high_water(void);
    assert(high_water() == 2000016ULL * 4096);
record-padding:
  kind: alignment and padding
  fails: {bits: 32}
  code: |
    struct sample { uint32_t id; double value; uint16_t flags; };
    struct log { unsigned char *data; size_t len; };
    static void append(struct log *l, const struct sample *s) {
        l->data = realloc(l->data, l->len + sizeof *s + 16);
        memset(l->data + l->len, 0, sizeof *s + 16);
        memcpy(l->data + l->len, s, sizeof *s);
        l->len += sizeof *s;
    }
    static double value_at(const struct log *l, int i) {
        const unsigned char *rec = l->data + i * sizeof(struct sample);
        double v;
        memcpy(&v, rec + 8, sizeof v); /* BUG */
        return v;
    }
    double mean(int n) {
        struct log l = {0, 0};
        for (int i = 0; i < n; i++) {
            struct sample s;
            memset(&s, 0, sizeof s);
            s.id = i; s.value = i * 0.5; s.flags = 3;
            append(&l, &s);
        }
        double sum = 0;
        for (int i = 0; i < n; i++) sum += value_at(&l, i);
        free(l.data);
        return sum / n;
    }
  check: |
    double mean(int);
    assert(mean(5) == 1.0);
bitset-cpp:
  kind: shifts
  fails: {bits: 32}
  language: cpp
  code: |
    #include <vector>
    #include <string>
    #include <unordered_map>
    class Bits {
        std::vector<uint64_t> words;
    public:
        explicit Bits(size_t n) : words((n + 63) / 64) {}
        void set(unsigned i) {
            words[i / 64] |= 1UL << (i % 64); /* BUG */
        }
        bool get(unsigned i) const { return words[i / 64] >> (i % 64) & 1; }
    };
    struct Registry {
        std::unordered_map<std::string, unsigned> ids;
        unsigned id(const std::string &name) {
            auto it = ids.find(name);
            if (it != ids.end()) return it->second;
            unsigned next = ids.size() * 13;
            ids.emplace(name, next);
            return next;
        }
    };
    int enabled() {
        Registry r; Bits b(200);
        std::vector<std::string> names = {"alpha", "beta", "gamma", "delta", "epsilon"};
        for (auto &n : names) b.set(r.id(n));
        int count = 0;
        for (auto &n : names) count += b.get(r.id(n));
        return count;
    }
  check: |
    int enabled();
    assert(enabled() == 5);
angle-wrap:
  kind: float to integer
  fails: {arch: aarch64}
  code: |
    typedef struct { double heading; double speed; } state;
    typedef struct { uint16_t heading; uint8_t speed; } packet;
    static uint8_t pack_speed(double v) {
        if (v < 0) v = 0;
        if (v > 63) v = 63;
        return (uint8_t)(v * 4);
    }
    static uint16_t pack_angle(double degrees) {
        double turns = degrees / 360.0;
        uint32_t fixed = (uint32_t)(turns * 65536.0); /* BUG */
        return fixed & 0xffff;
    }
    static void step(state *s, double turn) {
        s->heading += turn;
        s->speed = s->speed * 0.9 + 0.7;
    }
    unsigned fly(const double *turns, int n) {
        state s = {0, 3.3};
        packet p = {0};
        for (int i = 0; i < n; i++) {
            step(&s, turns[i]);
            p.speed = pack_speed(s.speed);
            p.heading = pack_angle(s.heading);
        }
        return p.heading;
    }
  check: |
    unsigned fly(const double *, int);
    double t[] = {10, 35, 45, -90, -90};
    assert(fly(t, 5) == 49152);
collinear-fma:
  kind: fused multiply-add
  fails: {arch: aarch64}
  system: make
  code: |
    typedef struct { double x, y; } pt;
    static double len2(pt a, pt b) {
        double dx = a.x - b.x, dy = a.y - b.y;
        return dx * dx + dy * dy;
    }
    static double cross(pt o, pt a, pt b) {
        double ax = a.x - o.x, ay = a.y - o.y;
        double bx = b.x - o.x, by = b.y - o.y;

        return ax * by - ay * bx; /* BUG */
    }
    int corners(const double *xy, int n) {
        const pt *p = (const pt *)xy;
        double total = 0;
        for (int i = 1; i < n; i++) total += len2(p[i - 1], p[i]);
        if (total < 1e-9) return -1;
        int count = 0;
        for (int i = 2; i < n; i++)
            if (cross(p[i - 2], p[i - 1], p[i]) != 0) count++;
        return count;
    }
  check: |
    int corners(const double *, int);
    volatile double k = 0.1;
    double xy[] = {0, 0, k, k, 0.7, 0.7, 1.3, 1.3, 1.3, 5.1};
    assert(corners(xy, 5) == 1);
cert-expiry:
  kind: time_t
  fails: {bits: 32}
  code: |
    #include <time.h>
    struct cert { char subject[24]; int64_t issued; int days; time_t loaded; };
    static void load(struct cert *c, const char *s, int64_t issued, int days) {
        strncpy(c->subject, s, sizeof c->subject - 1);
        c->issued = issued; c->days = days;
        c->loaded = time(NULL);
        srand((unsigned)c->loaded ^ (unsigned)clock());
    }
    static int valid_at(const struct cert *c, int64_t now) {
        int64_t span = (int64_t)c->days * 86400;
        if (now < c->issued) return 0;

        time_t expires = c->issued + span; /* BUG */

        return now < expires;
    }
    int count_valid(int64_t now) {
        struct cert *chain = calloc(3, sizeof *chain);
        load(chain + 0, "leaf", 1700000000, 90);
        load(chain + 1, "intermediate", 1600000000, 3650);
        load(chain + 2, "root", 1500000000, 365 * 30);
        unsigned jitter = rand() % 1000;
        int ok = 0;
        for (int i = 0; i < 3; i++) ok += valid_at(chain + i, now + jitter);
        free(chain);
        return ok;
    }
  pytest: |
    assert lib.count_valid(c_int64(1701000000)) == 3
wide-width:
  kind: wchar_t
  fails: {os: windows}
  code: |
    #include <wchar.h>
    static uint32_t next(const unsigned char **s) {
        const unsigned char *p = *s;
        int extra = *p < 0x80 ? 0 : *p < 0xe0 ? 1 : *p < 0xf0 ? 2 : 3;
        uint32_t c = extra ? *p & (0x3f >> extra) : *p;
        for (int i = 1; i <= extra; i++) c = c << 6 | (p[i] & 0x3f);
        *s = p + extra + 1;
        return c;
    }
    static wchar_t *widen(const char *text, size_t *n) {
        const unsigned char *s = (const unsigned char *)text;
        wchar_t *out = malloc((strlen(text) + 1) * sizeof *out);
        *n = 0;
        while (*s) {
            uint32_t c = next(&s);
            if (c == 0xfeff) continue;
            out[(*n)++] = c; /* BUG */
        }
        out[*n] = 0;
        return out;
    }
    static int columns_of(uint32_t c) { return (c >= 0x1f300 && c <= 0x1faff) || (c >= 0x4e00 && c <= 0x9fff) ? 2 : 1; }
    int columns(const char *text) {
        size_t n; wchar_t *w = widen(text, &n);
        int total = 0;
        for (size_t i = 0; i < n; i++) total += columns_of(w[i]);
        free(w);
        return total;
    }
  check: |
    int columns(const char *);
    assert(columns("a\xe4\xb8\xad") == 3);
    assert(columns("ok \xf0\x9f\x98\x80") == 5);
handle-cast:
  kind: pointer casts
  fails: {os: windows}
  code: |
    typedef struct { int id; void (*fire)(void *); unsigned long cookie; } timer;
    static timer timers[4]; static int n_timers;
    static unsigned bucket(const void *p) { return (unsigned)((uintptr_t)p >> 3) % 31; }
    static int load[31];
    static void schedule(void (*fire)(void *), void *data) {
        timer *t = &timers[n_timers];
        t->id = ++n_timers;
        load[bucket(data)]++;
        t->fire = fire;

        t->cookie = (unsigned long)(uintptr_t)data; /* BUG */
    }
    static void run_all(void) {
        for (int i = 0; i < n_timers; i++)
            timers[i].fire((void *)(uintptr_t)timers[i].cookie);
    }
    static void bump(void *p) { ++*(volatile int *)p; }
    static int counter;
    int ticks(int n) {
        for (int i = 0; i < n; i++) schedule(bump, &counter);
        run_all();
        return counter;
    }
  check: |
    int ticks(int);
    assert(ticks(3) == 3);
x87-bucket:
  kind: x87
  fails: {bits: 32}
  system: autotools
  code: |
    typedef struct { double best; int ties; size_t bytes; } ranking;
    typedef struct { int hits, tries; } player;
    static void rank(ranking *r, const player *p, int n) {
        r->bytes = n * sizeof(void *);
        r->best = 0;
        for (int i = 0; i < n; i++) {
            double s = (double)p[i].hits / p[i].tries;
            if (s > r->best) r->best = s;
        }
    }
    static int is_best(const volatile ranking *r, const volatile player *p) {
        return (double)p->hits / p->tries == r->best; /* BUG */
    }
    int winners(const int *numbers, int n) {
        const player *p = (const player *)numbers;
        ranking *r = calloc(1, sizeof *r);
        rank(r, p, n);
        for (int i = 0; i < n; i++) r->ties += is_best(r, p + i);
        int ties = r->ties;
        free(r);
        return ties;
    }
  check: |
    int winners(const int *, int);
    int scores[] = {1, 3, 7, 10, 1, 7, 14, 20};
    assert(winners(scores, 4) == 2);
