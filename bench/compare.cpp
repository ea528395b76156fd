// peers [WORD...]: prints every ratio beside its floor, for the rows that contain all the words.
#include "compare.hpp"

#include <chrono>
#include <cstdio>

namespace
{
std::vector<std::string> words;
int missed = 0;

std::vector<void (*)()> &groups()
{
    static std::vector<void (*)()> all;
    return all;
}

std::string size_name(size_t count)
{
    if (count % 1000000 == 0) return std::to_string(count / 1000000) + "M";
    return count % 1000 == 0 ? std::to_string(count / 1000) + "K" : std::to_string(count);
}

double seconds_per_run(const Job &job, size_t inputs, size_t runs)
{
    auto start = std::chrono::steady_clock::now();
    for (size_t run = 0; run < runs; run++)
        job(run % inputs);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           double(runs);
}

// Every sample covers whole rounds of the inputs, and follows a run that warms the caches.
std::vector<double> median_seconds(const std::vector<Job> &jobs, size_t inputs)
{
    std::vector<size_t> runs;
    double round_seconds = 0;
    for (const Job &job : jobs) {
        seconds_per_run(job, inputs, inputs);
        double once = seconds_per_run(job, inputs, inputs) * double(inputs);
        runs.push_back(inputs * size_t(1 + 2e-3 / once));
        round_seconds += std::max(once, 2e-3);
    }
    std::vector<std::vector<double>> samples(jobs.size());
    for (int round = 0; round < (round_seconds > 0.2 ? 5 : 15); round++) {
        for (size_t j = 0; j < jobs.size(); j++) {
            if (runs[j] > inputs) seconds_per_run(jobs[j], inputs, inputs);
            samples[j].push_back(seconds_per_run(jobs[j], inputs, runs[j]));
        }
    }
    std::vector<double> medians;
    for (auto &times : samples) {
        std::sort(times.begin(), times.end());
        medians.push_back(times[times.size() / 2]);
    }
    return medians;
}
} // namespace

Group::Group(void (*run)()) { groups().push_back(run); }

void require(riffle_status status)
{
    if (status == RIFFLE_OK) return;
    std::fprintf(stderr, "%s\n", riffle_last_error());
    std::exit(2);
}

bool wanted(const std::string &job, const std::string &type, size_t elements)
{
    std::string row = " " + job + " " + type + " " + size_name(elements) + " ";
    return std::all_of(words.begin(), words.end(), [&](const std::string &word) {
        return row.find(word) != std::string::npos;
    });
}

void compare(const Comparison &c)
{
    c.rival(0);
    c.riffle(0);
    if (!c.agree()) {
        std::fprintf(stderr, "%s %s %zu: Riffle and %s disagree\n", c.job.c_str(), c.type.c_str(),
                     c.elements, c.peer.c_str());
        std::exit(2);
    }
    std::vector<Job> jobs = {c.riffle, c.rival};
    if (c.copy) jobs.push_back(c.copy);
    if (c.setup) jobs.push_back(c.setup);
    std::vector<double> seconds = median_seconds(jobs, c.inputs);
    if (c.setup) seconds[0] -= seconds.back(), seconds[1] -= seconds.back();
    double ratio = seconds[1] / seconds[0], scale = 1e9 / double(c.elements) / c.repeats;
    bool at_copy_speed = c.copy && seconds[2] / seconds[0] >= 0.8;
    const char *verdict = ratio >= c.floor ? "" : at_copy_speed ? "at memory speed" : "MISSED";
    missed += ratio < c.floor && !at_copy_speed;
    std::printf("%-30s %-4s %6s %8.3f  %-24s %8.3f %7.2fx", c.job.c_str(), c.type.c_str(),
                size_name(c.elements).c_str(), seconds[0] * scale, c.peer.c_str(),
                seconds[1] * scale, ratio);
    if (c.floor > 0) std::printf(" %5.2fx %s", c.floor, verdict);
    std::printf("\n");
    std::fflush(stdout);
}

int main(int count, char **arguments)
{
    words.assign(arguments + 1, arguments + count);
    riffle_device *cpu;
    require(riffle_device_find("cpu", &cpu));
    std::printf("%s, %s; ns per element; one thread unless stated\n",
                riffle_device_describe(cpu)->model, riffle_device_describe(cpu)->architecture);
    std::printf("%-30s %-4s %6s %8s  %-24s %8s %8s %6s\n", "job", "type", "size", "riffle", "peer",
                "time", "ratio", "floor");
    for (auto run : groups()) {
        require(riffle_set_threads(1));
        run();
    }
    std::printf("%d floors missed\n", missed);
    return missed ? 1 : 0;
}
