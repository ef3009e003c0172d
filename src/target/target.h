/* src/target holds the facts about processors, as tables. A Target is one processor with its options: passes ask it
 * about a feature, never about a generation or a name. */
#pragma once

#include "support/buffer.h"
#include "support/text.h"
#include "target/buffer_formats.h"
#include "target/layouts.h"

/* What finishes some time after it issues. */
typedef enum MemoryEvent {
    EVENT_LOAD, /* By the vector unit, like the store. */
    EVENT_STORE,
    EVENT_LDS,
    EVENT_EXPORT,
    EVENT_SCALAR, /* A scalar load, or a message. */
    EVENT_COUNT
} MemoryEvent;

/* GFX12 calls these loadcnt, expcnt, dscnt, kmcnt and storecnt. */
typedef enum WaitCounter {
    VMCNT,
    EXPCNT,
    LGKMCNT,
    PACKED_COUNTERS, /* s_waitcnt has no field for the rest. */
    KMCNT = PACKED_COUNTERS,
    REGISTER_COUNTERS, /* No register waits for the rest. */
    VSCNT = REGISTER_COUNTERS,
    COUNTER_COUNT
} WaitCounter;

typedef struct CounterInfo {
    uint16_t opcode;   /* That waits for it alone, or 0 if it has a field in s_waitcnt. */
    uint8_t limit;     /* For a field, processors.c takes it from the layout. */
    uint8_t unordered; /* A bit for each MemoryEvent that, while pending, makes only a count of zero prove anything. */
} CounterInfo;

/* A row of caches.c. */
typedef enum CacheFamily {
    CACHES_GFX7,
    CACHES_GFX90A,
    CACHES_GFX940,
    CACHES_GFX10,
    CACHES_GFX11,
    CACHES_GFX12,
} CacheFamily;

typedef enum TargetOs {
    OS_AMDHSA,
    OS_AMDPAL,
} TargetOs;

/* A feature of a target id. The values are those of the ELF header's flags. */
typedef enum Setting {
    SETTING_UNSUPPORTED,
    SETTING_ANY,
    SETTING_OFF,
    SETTING_ON,
} Setting;

/* The immediate offsets, in bytes, that an instruction both encodes and gets right. */
typedef struct OffsetRange {
    int32_t min;
    int32_t max;
} OffsetRange;

/* The numbers by which instructions name special registers. 0 where there is none. */
typedef struct RegisterCodes {
    uint8_t ttmp0, flat_scratch, xnack_mask, m0, null;
} RegisterCodes;

/* What follows the last function, so that the instruction prefetcher finds only harmless words. */
typedef struct CodePadding {
    uint32_t alignment;
    uint32_t word;
    uint32_t count;
} CodePadding;

#define NOP_WORD 0xbf800000u
#define CODE_END_WORD 0xbf9f0000u

/* families.def gives each processor's values. */
typedef struct Target {
    const char *name; /* "gfx90a", also when an alias chose it. */
    Isa isa;
    TargetOs os;
    uint32_t extensions; /* Extension */
    uint16_t first_vop1; /* The first_opcode of that layout, which every vector instruction asks for. */
    uint8_t elf_machine;
    uint8_t generic_version; /* Not 0 if its code runs on a whole family. That needs code object 6. */
    bool is_for_llvm22;      /* Its text follows LLVM 22's assembler, where the others' follows LLVM 19's. */

    /* Options. */
    uint8_t wave_size;
    uint8_t mask_dwords; /* wave_size / 32. */
    Setting xnack;
    Setting sramecc;
    bool cumode;            /* Always set before GFX10. */
    bool uses_flat_scratch; /* The stack is reached with scratch_*, not with buffer instructions. */
    bool no_remote_memory;  /* These two stand for the metadata of the same name on every atomic. */
    bool no_fine_grained_memory;
    bool may_have_ecc; /* sramecc is on or "any", or a generic target covers a processor that has it. */
    bool may_replay;   /* xnack is on or "any": a memory clause may run twice. */

    /* Registers. */
    uint16_t sgpr_count; /* Addressable from s0, without vcc and the other extras. */
    uint16_t vgpr_count;
    uint16_t agpr_count;
    uint16_t vgpr_file;            /* In a SIMD, for each lane, at this wave size. */
    uint8_t vgpr_granule;          /* The unit in which a wave takes them. */
    uint8_t vgpr_encoding_granule; /* The unit of the descriptor's field. */
    uint8_t max_waves;             /* In a SIMD. */
    uint8_t sgprs_for_waves[11];   /* The most, extras included, that allow each count of waves. 0 is no limit. */
    uint8_t constant_bus;          /* See target_constant_bus. */
    bool has_aligned_vgprs;        /* VGPR and AGPR tuples start even. */
    bool has_unified_agprs;        /* AGPRs follow the VGPRs in one file. */
    bool has_direct_agprs;   /* Memory instructions and MFMA take either kind, and an AGPR can be set from an SGPR. */
    bool has_half_registers; /* Any 16-bit operand can be a high half, so short encodings reach only 128 VGPRs. */
    RegisterCodes codes;

    /* Memory. */
    uint32_t max_wave_scratch; /* In bytes. The hardware counts it in a field of limited width. */
    uint32_t lds_size;
    uint16_t lds_granule;       /* The unit in which a work-group takes it. */
    uint16_t pixel_lds_granule; /* The same for a pixel shader. */
    OffsetRange flat_offsets;
    OffsetRange global_offsets;
    OffsetRange scratch_offsets;
    OffsetRange buffer_offsets;
    OffsetRange ds_offsets;
    OffsetRange smem_offsets; /* Multiples of 4. */
    FormatNumbering buffer_formats;
    bool has_global;      /* global_* and scratch_* exist. */
    bool has_smrd;        /* Scalar loads have one word, and count their offsets in dwords. */
    bool has_ds_cmpstore; /* It takes ds_cmpst's data in the other order. */
    bool has_addr64;      /* Buffer instructions take a 64-bit address in VGPRs. */
    bool has_architected_flat_scratch;
    bool has_scratch_st;  /* scratch_* with neither base register. */
    bool has_scratch_svs; /* scratch_* with both. */
    bool has_smem_sgpr_plus_offset;
    bool has_aperture_registers;
    bool has_unaligned_lds; /* For a dword. */
    bool has_unaligned_scratch;
    bool has_signed_scratch_address;        /* The registers of a scratch_* address may be negative. */
    bool has_wide_flat;                     /* A flat access that may reach scratch can be wider than a dword. */
    bool has_range_checked_scratch_address; /* Buffer scratch checks vaddr alone, so it must not be negative. */
    bool lds_needs_m0;
    bool has_returning_global_fadd;      /* gfx908's floating-point atomics return nothing. */
    bool has_fine_grained_float_atomics; /* Below system scope, they work on any memory. */
    bool global_fadd_flushes;            /* The f32 atomic add ignores the denormal mode. */

    /* Caches and counters. */
    CacheFamily caches;
    uint8_t counter_of[EVENT_COUNT];
    CounterInfo counters[COUNTER_COUNT];
    bool has_unordered_flat; /* While a flat access is pending, neither of its counters is in order. */
    bool has_wait_registers; /* s_waitcnt_vscnt and its kin add an SGPR to their count. */
    bool has_dlc;
    bool has_atomic_dlc;
    bool has_scope_bits;             /* sc0, sc1 and nt stand for glc, scc and slc. */
    bool has_temporal_hints;         /* th: and scope: stand for them. */
    bool has_unordered_load_results; /* Loads count down in order, but may write their registers in any. */
    bool stores_need_system_scope;   /* Every store carries sc0 sc1. */
    bool has_barrier_back_off;       /* Counters need not be drained before s_barrier. */

    /* The ALUs. target_has_opcode answers for single instructions. */
    bool has_16bit;
    bool has_packed_16bit;
    bool has_merged_shaders; /* Hull and geometry shaders start with eight SGPRs of the system's. */
    bool has_packed_f32;
    bool has_carryless_add;
    bool has_fast_fma_f32;
    bool has_fast_f64;     /* Doubles add, multiply and convert at the rate of floats. */
    bool has_fast_mad_u64; /* No slower than a multiplication and an addition. */
    bool min_max_flush;    /* v_min and v_max obey the denormal mode. */
    bool cmpx_writes_only_exec;
    bool has_narrow_sine_range; /* v_sin and v_cos take at most 256 turns. */
    bool has_inv_2pi;
    bool has_vop3_literal;
    bool has_vop3_dotc; /* Assemblers know a long form of v_dot2c and its kin, so the short one says _e32. */
    bool has_dot_op_sel;
    bool has_integer_clamp;
    bool has_sdwa;
    bool has_sdwa_mac;
    bool has_sdwa_scalars; /* SDWA takes SGPRs, constants and omod, and a compare may write any SGPR. */
    bool has_dpp;
    bool has_dpp_broadcasts; /* wave_shl and the like, and row_bcast. */
    bool has_dpp_row_share;  /* Written row_newbcast without DPP8. */
    bool has_dpp8;           /* And row_xmask. */
    bool has_vop3_dpp;
    bool has_dpp_scalar_src1;
    bool has_dual_move_port; /* Two dual-issued moves may read one bank. */
    bool has_byte_sel;       /* That is how OPF_WRITES_BYTE is spelled. */
    bool lacks_ieee_mode;    /* And dx10_clamp: min and max skip any NaN, and clamp turns one into 0. */
    bool has_wave_hwreg_names;
    bool has_vopd; /* Only in wave32. */
    bool has_denorm_mode_instruction;
    bool has_packed_work_item_ids;
    bool has_clauses;
    uint8_t max_clause; /* GFX11 encodes longer ones, but gets them wrong. */
    bool has_delay_alu;
    bool has_fast_16bit_mfma; /* One block of halves or bfloats takes half its passes. */
    bool has_slow_f64_mfma;   /* The larger f64 MFMA takes twice its passes. */
    bool has_f64_mfma_neg;    /* An f64 MFMA's blgp field negates its sources. */
    uint64_t export_targets;  /* A bit for each. */

    /* Launching. */
    bool has_wgp_mode; /* A work-group can span two compute units, and the descriptor has the fields for that. */
    bool has_kernarg_preload;
    bool has_architected_sgprs; /* Group ids come in ttmp9 (x) and ttmp7 (y, and z above it), not in SGPRs. */
    bool has_unsigned_pc;       /* s_getpc_b64 leaves zeros above its 48 bits. */
    bool has_wide_clock;        /* SHADER_CYCLES has 64 bits, in two registers. */
    bool has_gws_replay;        /* A global wave sync that is interrupted runs again by itself. */
    bool trap_needs_queue;      /* The handler takes the queue's address in s[0:1]. */
    CodePadding code_padding;

    /* Bugs. */
    bool has_sgpr_init_bug; /* A kernel must declare exactly SGPR_INIT_BUG_COUNT SGPRs. */
    bool has_user_sgpr_init16_bug;
    bool has_negative_unaligned_scratch_bug;
    bool has_svs_swizzle_bug;
    bool has_lds_misaligned_bug;
    bool has_smem_vccz_bug;    /* vccz is stale if vcc is written with SMEM pending. */
    bool has_partial_vccz_bug; /* vccz is stale after a write to half of vcc. */
    bool has_shift64_high_register_bug;
    bool has_mad_u64_overlap_bug;
    bool has_trap2_nop_bug;
    bool has_branch_offset_3f_bug;
    bool has_mfma_inline_constant_bug;
    bool needs_export_priority; /* A wave must raise its priority, and drop it for a moment after its exports. */

    /* Groups of hazards. */
    bool has_wait_state_hazards; /* Before GFX10, software counts wait states. */
    bool has_dot_hazards;        /* A dot product's result. */
    bool has_agpr_move_hazards;  /* v_accvgpr_read and v_accvgpr_write go through the matrix unit. */
    bool has_forwarding_hazards; /* gfx94x: SGPRs that a VALU wrote, trans results, partial writes, lane reads. */
    bool has_late_mfma_results;  /* gfx950: one more wait state after an MFMA of narrow factors and over 2 passes. */
    bool has_gfx1010_hazards;    /* Writes after reads of SGPRs and exec; LDS and VMEM across a branch. */
    bool has_cmpx_permlane_hazard;
    bool has_atomic_denorm_hazard;
    bool has_trans_use_hazard;
    bool has_system_store_hazard; /* A store at system scope must wait for all earlier accesses. */
    bool has_sgpr_read_hazard; /* Once a VALU has read a pair of SGPRs, a write to it needs s_wait_alu before a read. */
    bool has_partial_forwarding_hazard; /* Only in wave64. */
    bool has_mask_write_hazard;         /* Only in wave64. */
} Target;

enum {
    SGPR_INIT_BUG_COUNT = 96
};

/* Sets `target` from a target id ("gfx90a", "gfx906:sramecc-:xnack+", "fiji") and an -mattr list, which may be empty.
 * Returns NULL, or what is wrong, with the offending part of the text in `culprit`. */
const char *target_init(Target *target, Text id, Text attributes, TargetOs os, Text *culprit);

/* Whether target_init accepts this -mattr name, given without its sign. */
bool target_knows_attribute(Text name);

/* An empty triple means amdgcn-amd-amdhsa. */
bool target_parse_triple(Text triple, TargetOs *os);

/* For an ELF header's e_flags. A kernel's wave size is in its descriptor. */
bool target_from_elf_flags(Target *target, uint32_t flags, unsigned wave_size);
uint32_t target_elf_flags(const Target *target);

/* "amdgcn-amd-amdhsa--gfx906:sramecc-:xnack+". Only amdhsa's lists features. */
void target_print_id(const Target *target, Buffer *out);

/* The processors, without aliases. NULL past the last. */
const char *target_processor_name(unsigned index);

/* Instructions. */

static inline const BitLayout *target_layout(const Target *target, Encoding encoding)
{
    return isa_layout(target->isa, encoding);
}

/* An opcode in one instruction set. */
typedef struct OpcodeForm {
    uint16_t number : 12;    /* Plus one. 0 if the set lacks the opcode. */
    uint16_t spelled_by : 4; /* One more than the Isa whose column spells it, or 0 if it goes by its name. */
} OpcodeForm;

extern const OpcodeForm opcode_forms[OP_COUNT][ISA_COUNT];

static inline unsigned target_opcode_number(const Target *target, Opcode opcode)
{
    return opcode_forms[opcode][target->isa].number - 1U;
}

static inline bool target_has_opcode(const Target *target, Opcode opcode)
{
    return opcode_forms[opcode][target->isa].number && !(opcode_table[opcode].extension & ~target->extensions);
}

/* OP_INVALID if there is none. This is a search. */
Opcode target_numbered_opcode(const Target *target, Format format, unsigned number);

enum {
    MAX_SPELLING = 48
};

/* How the target's assembly spells it, without _e32 or another suffix. It needs room for MAX_SPELLING. */
char *put_opcode(char *restrict at, const Target *target, Opcode opcode);

/* The opcode that the target spells so, in either case, or else the one with that name. OP_INVALID if it has none. */
Opcode target_find_opcode(const Target *target, Text spelling);

/* ENCODING_VOP3 if a FORMAT_VALU opcode has no short one. They lie in ranges of its numbers: VOPC first, then VOP2. */
static inline Encoding target_short_encoding(const Target *target, Opcode opcode)
{
    enum {
        FIRST_VOP2 = 0x100,
        VOP2_COUNT = 0x40,
        VOP1_COUNT = 0x80
    };
    unsigned number = target_opcode_number(target, opcode);
    if (number < FIRST_VOP2 + VOP2_COUNT)
        return number < FIRST_VOP2 ? ENCODING_VOPC : ENCODING_VOP2;
    return number - target->first_vop1 < VOP1_COUNT ? ENCODING_VOP1 : ENCODING_VOP3;
}

/* With a short form come SDWA and DPP, if its operands have 32 bits or fewer. */
static inline bool target_has_short_form(const Target *target, Opcode opcode)
{
    return opcode_format(opcode) == FORMAT_VALU && target_short_encoding(target, opcode) != ENCODING_VOP3;
}

static inline bool target_has_field(const Target *target, Encoding encoding, BitField field)
{
    return target_layout(target, encoding)->widths[field];
}

/* How many distinct SGPRs and literals a vector instruction may read. */
unsigned target_constant_bus(const Target *target, Opcode opcode);

static inline bool target_has_export(const Target *target, uint32_t number)
{
    return number < 64 && (target->export_targets >> number & 1);
}

unsigned target_mfma_passes(const Target *target, Opcode opcode);

/* Whether an operand of this type can hold `bits` for free. Bits above the type's are ignored. */
bool target_is_inline_constant(const Target *target, OperandType type, uint64_t bits);

/* Whether a 32-bit literal can stand for `bits`. */
bool fits_literal(OperandType type, uint64_t bits);

static inline bool offset_in_range(OffsetRange range, int64_t offset)
{
    return offset >= range.min && offset <= range.max;
}

/* Whether a memory instruction may carry this byte offset: its range, and the bugs that don't depend on registers. */
bool target_offset_is_legal(const Target *target, Format format, int64_t offset);

/* Registers and occupancy. */

static inline unsigned sgpr_alignment(unsigned dwords)
{
    return dwords > 2 ? 4 : dwords;
}

static inline unsigned target_vgpr_alignment(const Target *target, unsigned dwords)
{
    return dwords > 1 && target->has_aligned_vgprs ? 2 : 1;
}

/* The SGPRs that a wave takes beyond its numbered ones. */
unsigned target_extra_sgprs(const Target *target, bool uses_vcc, bool uses_flat_scratch);

/* What VGPRs and AGPRs take from the file together. */
unsigned target_total_vgprs(const Target *target, unsigned vgprs, unsigned agprs);

/* Waves in a SIMD, as each resource allows. `sgprs` includes the extras. */
unsigned target_waves_for_vgprs(const Target *target, unsigned total_vgprs);
unsigned target_waves_for_sgprs(const Target *target, unsigned sgprs);
unsigned target_waves_for_lds(const Target *target, uint32_t lds_bytes, unsigned group_size);

/* The waves that one SIMD must hold for a work-group to fit. */
unsigned target_waves_for_group(const Target *target, unsigned group_size);

/* The most that allow `waves`. The first is a total, so it can reach 512 with unified AGPRs. The second counts
 * numbered SGPRs, and leaves room for `extra_sgprs`. */
unsigned target_max_vgprs(const Target *target, unsigned waves);
unsigned target_max_sgprs(const Target *target, unsigned waves, unsigned extra_sgprs);
