#include "isa/settings.h"

static const struct SettingPlace {
    Family first, last;
    unsigned hwreg;
    uint32_t bits;
    bool from_whole_literal; // s_setreg_imm32 loads these bits whichever field it names
} places[] = {
    [SETTING_INDEXING] = {GFX8, GFX950, HWREG_MODE, 1U << 27, false},
    [SETTING_VSKIP] = {GFX6, GFX950, HWREG_MODE, 1U << 28, false},
    [SETTING_VGPR_BANKS] = {GFX12_5, GFX12_5, HWREG_MODE, 0xffU << 12, true},
    [SETTING_EXPERT_SCHEDULING] = {GFX12, GFX12_5, HWREG_SCHED_MODE, 3, false},
};

bool setreg_may_set(const Target *target, const Inst *setreg, Setting setting) {
    const struct SettingPlace *place = &places[setting];
    uint32_t field = (uint32_t)setreg->immediate;
    if (target->family < place->first || target->family > place->last || (field & 63) != place->hwreg)
        return false;
    bool has_literal = setreg->size > 4;
    if (has_literal && place->from_whole_literal && (setreg->literal & place->bits))
        return true;
    unsigned shift = field >> 6 & 31;
    unsigned width = (field >> 11 & 31) + 1;
    uint64_t value = (has_literal ? setreg->literal : UINT64_MAX) & ((UINT64_C(1) << width) - 1);
    return (value << shift & place->bits) != 0;
}
