// The disk cache of compiled kernels.
#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <future>

#include "core/disk_cache.hpp"
#include "support/cache.hpp"

namespace twiddle::test::compiler_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using detail::concat;

constexpr uid_t nobody = 65534;

std::string read_file(const fs::path& file) {
    return concat(std::ifstream{file}.rdbuf());
}

void write_file(const fs::path& file, const std::string& text) {
    std::ofstream{file} << text;
}

void make_older(const fs::path& file, std::chrono::hours age) {
    fs::last_write_time(file, fs::last_write_time(file) - age);
}

class DiskCache : public testing::Test {
protected:
    TemporaryCache place;
    detail::DiskCache cache;
};

TEST_F(DiskCache, GivesBackWhatWasStoredInPrivateFiles) {
    const std::string value{"a\0\nb", 4};
    EXPECT_FALSE(cache.find("key\n"));
    cache.store("key\n", "earlier");
    cache.store("key\n", value);
    EXPECT_EQ(cache.find("key\n"), value);
    EXPECT_FALSE(cache.find("key"));
    ASSERT_EQ(place.files().size(), 1);
    EXPECT_EQ(fs::status(place.folder()).permissions(), fs::perms{0700});
    EXPECT_EQ(fs::status(place.files()[0]).permissions(), fs::perms{0600});
}

TEST_F(DiskCache, ADamagedEntryIsMissedAndReplaced) {
    cache.store("key", "value");
    const fs::path file = place.files().at(0);
    const std::string whole = read_file(file);
    std::vector<std::string> damaged{whole + "x", whole + whole, std::string(whole.size(), '\0')};
    for (std::size_t index = 0; index < whole.size(); ++index) {
        damaged.push_back(whole.substr(0, index));
        damaged.emplace_back(whole)[index] ^= 1;
    }
    for (const std::string& text : damaged) {
        write_file(file, text);
        EXPECT_FALSE(cache.find("key")) << text;
        cache.store("key", "value");
        EXPECT_EQ(cache.find("key"), "value");
    }
}

TEST_F(DiskCache, KeysThatShareAFileAreToldApart) {
    cache.store("key", "value");
    const fs::path file = place.files().at(0);
    for (const char* const other : {"kez", "ke", "keyv"}) {
        fs::remove(file);
        cache.store(other, "value");
        fs::rename(place.files().at(0), file);
        EXPECT_FALSE(cache.find("key")) << other;
    }
}

TEST_F(DiskCache, RacingWritersLeaveOnlyWholeEntries) {
    constexpr std::size_t size = 100000;
    const auto race = [&](char letter) {
        for (int round = 0; round < 50; ++round) {
            cache.store("key", std::string(size, letter));
            const std::string found = cache.find("key").value_or("?");
            ASSERT_TRUE(found == std::string(size, found[0]));
        }
    };
    {
        std::vector<std::future<void>> racers;
        for (const char letter : {'a', 'b', 'c', 'd'}) {
            racers.push_back(std::async(std::launch::async, race, letter));
        }
    }
    EXPECT_EQ(place.files().size(), 1);
}

TEST_F(DiskCache, FallsBackOnTheHomeFolder) {
    const WithVariable home{"HOME", place.base().c_str()};
    for (const char* const setting : {static_cast<const char*>(nullptr), "", "relative"}) {
        const WithVariable base{"XDG_CACHE_HOME", setting};
        cache.store("key", "value");
        EXPECT_EQ(cache.find("key"), "value");
        EXPECT_EQ(fs::remove_all(place.base() / ".cache/twiddle"), 2);
    }
}

TEST_F(DiskCache, KeepsNothingWithoutAHome) {
    const WithVariable base{"XDG_CACHE_HOME", nullptr};
    const fs::path missing = place.base() / "missing";
    for (const char* const setting : {static_cast<const char*>(nullptr), missing.c_str()}) {
        const WithVariable home{"HOME", setting};
        cache.store("key", "value");
        EXPECT_FALSE(cache.find("key"));
    }
    EXPECT_TRUE(fs::is_empty(place.base()));
}

TEST_F(DiskCache, AReadOnlyHomeIsStillRead) {
    // Permissions do not bind root.
    const bool is_root = geteuid() == 0;
    if (is_root && (chown(place.base().c_str(), nobody, nobody) != 0 || seteuid(nobody) != 0)) {
        GTEST_SKIP() << "root cannot become another user here";
    }
    fs::permissions(place.base(), fs::perms{0500});
    cache.store("old", "value");
    EXPECT_FALSE(cache.find("old"));
    fs::permissions(place.base(), fs::perms{0700});
    cache.store("old", "value");
    fs::permissions(place.folder(), fs::perms{0500});
    cache.store("new", "value");
    EXPECT_EQ(cache.find("old"), "value");
    EXPECT_FALSE(cache.find("new"));
    fs::permissions(place.folder(), fs::perms{0700});
    ASSERT_TRUE(!is_root || seteuid(0) == 0);
}

TEST_F(DiskCache, AFolderThatOthersCanWriteIsNotUsed) {
    cache.store("old", "value");
    for (const fs::perms open : {fs::perms{0770}, fs::perms{0707}}) {
        fs::permissions(place.folder(), open);
        cache.store("new", "value");
        EXPECT_FALSE(cache.find("old"));
        EXPECT_EQ(place.files().size(), 1);
    }
}

TEST_F(DiskCache, AFolderOfAnotherUserIsNotUsed) {
    cache.store("old", "value");
    if (geteuid() != 0 || chown(place.folder().c_str(), nobody, nobody) != 0) {
        GTEST_SKIP() << "only root can give a folder away";
    }
    cache.store("new", "value");
    EXPECT_FALSE(cache.find("old"));
    EXPECT_EQ(place.files().size(), 1);
}

TEST_F(DiskCache, TheLeastRecentlyUsedEntryLeavesFirst) {
    const detail::DiskCache small{3500};
    const std::string value(1000, 'x');
    for (const char* const key : {"a", "b", "c"}) {
        small.store(key, value);
        for (const fs::path& file : place.files()) {
            make_older(file, 1h);
        }
    }
    EXPECT_TRUE(small.find("a"));
    small.store("d", value);
    small.store("too large", std::string(3500, 'x'));
    EXPECT_EQ(place.files().size(), 3);
    for (const char* const key : {"a", "c", "d"}) {
        EXPECT_TRUE(small.find(key)) << key;
    }
}

TEST_F(DiskCache, OnlyStaleTemporariesAreSweptUp) {
    cache.store("key", "value");
    for (const char* const name : {"stale.partial", "fresh.partial", "notes"}) {
        write_file(place.folder() / name, "text");
    }
    make_older(place.folder() / "stale.partial", 1h);
    make_older(place.folder() / "notes", 1h);
    cache.store("key", "value");
    EXPECT_FALSE(fs::exists(place.folder() / "stale.partial"));
    EXPECT_EQ(place.files().size(), 3);
}

}  // namespace
}  // namespace twiddle::test::compiler_test
