{% set NAME = name | upper %}
{% set columns = consequents[0] | length %}
/* A fuzzy controller of {{ rule_base | length }} rules, written by `dfql export`. C99; link with -lm.
 *
 *     double inputs[{{ NAME }}_INPUTS] = {...}, action[{{ NAME }}_OUTPUTS];
 *     {{ name }}_predict(inputs, action);
 *
{% for low, high in inputs %}
 * inputs[{{ loop.index0 }}]: {{ wording.inputs[loop.index0] }}, from {{ low }} to {{ high }}
{% endfor %}
{% for low, high in outputs %}
 * action[{{ loop.index0 }}]: {{ low }} is {{ wording.output(loop.index0, low) }}, {{ high }} is {{ wording.output(loop.index0, high) }}
{% endfor %}
 */
#ifndef {{ NAME }}_CONTROLLER_H
#define {{ NAME }}_CONTROLLER_H

#include <math.h>

#define {{ NAME }}_INPUTS {{ inputs | length }}
#define {{ NAME }}_OUTPUTS {{ outputs | length }}
#define {{ NAME }}_RULES {{ rule_base | length }}

static inline double {{ name }}_clip(double value, const double range[2])
{
    return value < range[0] ? range[0] : value > range[1] ? range[1] : value;
}

/* The inputs must be finite. They are clipped to their ranges. */
static inline void {{ name }}_predict(const double *inputs, double *action)
{
    enum { {{ shapes | join(", ") }} };
    static const double input_ranges[][2] = {
{% for row in inputs %}
        { {{- row | join(", ") -}} },
{% endfor %}
    };
    static const double output_ranges[][2] = {
{% for row in outputs %}
        { {{- row | join(", ") -}} },
{% endfor %}
    };
    static const struct { unsigned char input, shape; double centre, width; } sets[] = {
{% for set in rule_base.sets %}
        { {{- set.input }}, {{ set.shape }}, {{ set.centre }}, {{ set.numbers[1] -}} }, /* {{ wording.clauses[loop.index0] }} */
{% else %}
        {0, gaussian, 0.0, 1.0}, /* unused: C has no empty arrays */
{% endfor %}
    };
    /* Every rule's sets, one rule after another. */
    static const {{ index_type }} conditions[] = {
{% for rule in rule_base.rules if rule %}
        {{ rule | join(", ") }},
{% else %}
        0, /* unused */
{% endfor %}
    };
    /* Where a rule's conditions end, and its {{ "vote for each action" if rule_base.voting else "action" }}. */
    static const struct { {{ index_type }} end; double consequent[{{ columns }}]; } rules[] = {
{% for row in consequents %}
        /* {{ wording.rule(loop.index0) }} */
        { {{- ends[loop.index0] }}, { {{- row | join(", ") -}} }},
{% endfor %}
    };
{% if rule_base.voting %}
    static const double actions[][{{ NAME }}_OUTPUTS] = {
{% for row in actions %}
        { {{- row | join(", ") -}} },
{% endfor %}
    };
    int best = 0;
{% endif %}
    double sums[{{ columns }}] = {0.0}, total = 0.0, nearest = HUGE_VAL;
    {{ index_type }} next = 0;

    for (long rule = 0; rule < {{ NAME }}_RULES; rule++) {
        double distance = 0.0; /* minus the logarithm of the rule's strength */
        for (; next < rules[rule].end; next++) {
            const {{ index_type }} set = conditions[next];
            const double x = {{ name }}_clip(inputs[sets[set].input], input_ranges[sets[set].input]);
            const double z = (x - sets[set].centre) / sets[set].width;
            if (sets[set].shape == gaussian)
                distance += z * z;
            else
                distance += fmax(sets[set].shape == rising ? -z : z, 0.0) + log1p(exp(-fabs(z)));
        }
        /* Strengths are relative to the strongest so far, so that they never all underflow. */
        const double ratio = exp(-fabs(distance - nearest));
        const double kept = distance < nearest ? ratio : 1.0;
        const double strength = distance < nearest ? 1.0 : ratio;
        nearest = fmin(nearest, distance);
        total = kept * total + strength;
        for (int i = 0; i < {{ columns }}; i++)
            sums[i] = kept * sums[i] + strength * rules[rule].consequent[i];
    }
{% if rule_base.voting %}
    for (int i = 1; i < {{ columns }}; i++)
        if (sums[i] > sums[best])
            best = i;
{% endif %}
    for (int i = 0; i < {{ NAME }}_OUTPUTS; i++)
        action[i] = {{ name }}_clip({{ "actions[best][i]" if rule_base.voting else "sums[i] / total" }}, output_ranges[i]);
}

#endif
