/* How many waves fit a SIMD, and how many registers leave room for a number of them. */
#include "support/bits.h"
#include "target/abi.h"

enum {
    SIMDS_PER_UNIT = 4, /* In a compute unit before GFX10, and in a work-group processor after. */
    BARRIERS_PER_UNIT = 16
};

unsigned target_extra_sgprs(const Target *target, bool uses_vcc, bool uses_flat_scratch)
{
    /* They lie just below vcc, and a wave takes all from the lowest that it uses. */
    RegisterCodes codes = target->codes;
    if (codes.flat_scratch && (uses_flat_scratch || target->has_architected_flat_scratch))
        return REG_VCC + 2u - codes.flat_scratch;
    if (codes.xnack_mask && target->may_replay)
        return REG_VCC + 2u - codes.xnack_mask;
    return uses_vcc ? 2 : 0;
}

unsigned target_total_vgprs(const Target *target, unsigned vgprs, unsigned agprs)
{
    return target->has_unified_agprs && agprs ? round_up(vgprs, 4) + agprs : MAX(vgprs, agprs);
}

unsigned target_waves_for_vgprs(const Target *target, unsigned total_vgprs)
{
    unsigned waves = target->vgpr_file / round_up(MAX(total_vgprs, 1), target->vgpr_granule);
    return MAX(MIN(waves, target->max_waves), 1);
}

unsigned target_max_vgprs(const Target *target, unsigned waves)
{
    unsigned share = target->vgpr_file / MAX(MIN(waves, target->max_waves), 1);
    unsigned addressable = target->vgpr_count + (target->has_unified_agprs ? target->agpr_count : 0u);
    return MIN(share / target->vgpr_granule * target->vgpr_granule, addressable);
}

/* The most SGPRs, extras included, that allow `waves`. */
static unsigned sgpr_share(const Target *target, unsigned waves)
{
    unsigned share = waves < COUNT_OF(target->sgprs_for_waves) ? target->sgprs_for_waves[waves] : 0;
    return share ? share : UINT16_MAX;
}

unsigned target_waves_for_sgprs(const Target *target, unsigned sgprs)
{
    unsigned waves = target->max_waves;
    while (waves > 5 && sgprs > sgpr_share(target, waves))
        waves--;
    return waves;
}

unsigned target_max_sgprs(const Target *target, unsigned waves, unsigned extra_sgprs)
{
    unsigned share =
        target->has_sgpr_init_bug ? SGPR_INIT_BUG_COUNT : sgpr_share(target, MIN(waves, target->max_waves));
    return MIN(share - extra_sgprs, target->sgpr_count);
}

/* The SIMDs that share one work-group. */
static unsigned simds_for_group(const Target *target)
{
    return target->has_wgp_mode && target->cumode ? SIMDS_PER_UNIT / 2 : SIMDS_PER_UNIT;
}

unsigned target_waves_for_group(const Target *target, unsigned group_size)
{
    return divide_up(divide_up(MAX(group_size, 1), target->wave_size), simds_for_group(target));
}

unsigned target_waves_for_lds(const Target *target, uint32_t lds_bytes, unsigned group_size)
{
    unsigned units = target->cumode ? 1 : 2;
    unsigned waves_per_group = divide_up(MAX(group_size, 1), target->wave_size);
    unsigned groups = target->max_waves * simds_for_group(target) / waves_per_group;
    if (waves_per_group > 1)
        groups = MIN(groups, BARRIERS_PER_UNIT * units);
    if (lds_bytes)
        groups =
            MIN(groups, target->lds_size * units / round_up(MIN(lds_bytes, target->lds_size), target->lds_granule));
    unsigned waves = divide_up(MAX(groups, 1) * waves_per_group, simds_for_group(target));
    return MIN(waves, target->max_waves);
}
