/* A group is a storage for the whole block, which is the owner of its members' storages. */
#include "tensor/tensor.h"

#include <riffle/group.h>

#include <stdlib.h>

typedef struct group_member {
    riffle_storage *storage;
    int64_t begin, end;
} group_member;

struct riffle_group {
    riffle_storage *whole;
    group_member *members;
    size_t count, capacity;
    bool planned;
};

#define refuse(...) riffle_fail(RIFFLE_ERROR_ARGUMENT, __VA_ARGS__)

riffle_status riffle_group_create(riffle_device *device, riffle_group **group)
{
    REQUIRE_POINTER("group_create", group);
    *group = NULL;
    REQUIRE_POINTER("group_create", device);
    riffle_storage *whole;
    TRY(riffle_storage_create(device, 0, 0, &whole));
    *group = calloc(1, sizeof **group);
    if (!*group) {
        riffle_storage_release(whole);
        return riffle_fail_memory(sizeof **group);
    }
    (*group)->whole = whole;
    return RIFFLE_OK;
}

static riffle_status check_released(const char *name, const riffle_group *group)
{
    REQUIRE_POINTER(name, group);
    return group->whole->allocated ? refuse("%s: the group is acquired; release it first", name)
                                   : RIFFLE_OK;
}

riffle_status riffle_group_add(riffle_group *group, riffle_tensor *tensor, int64_t begin,
                               int64_t end)
{
    TRY(check_released("group_add", group));
    REQUIRE_POINTER("group_add", tensor);
    riffle_storage *storage = tensor->view.storage, *whole = group->whole;
    if (storage->device != whole->device)
        return refuse("group_add: the tensor is on %s but the group is on %s",
                      storage->device->info.name, whole->device->info.name);
    if (storage->owner != storage) return refuse("group_add: the tensor is in a group already");
    if (storage->allocated) return refuse("group_add: the tensor has memory of its own");
    if (begin >= end)
        return refuse("group_add: the lifetime from %lld to %lld is empty", (long long)begin,
                      (long long)end);
    if (group->count == group->capacity) {
        size_t capacity = max_size(2 * group->capacity, 8);
        group_member *grown = realloc(group->members, capacity * sizeof *grown);
        if (!grown) return riffle_fail_memory(capacity * sizeof *grown);
        group->members = grown;
        group->capacity = capacity;
    }
    group->members[group->count++] = (group_member){riffle_storage_retain(storage), begin, end};
    storage->owner = riffle_storage_retain(whole);
    whole->alignment = max_size(whole->alignment, storage->alignment);
    group->planned = false;
    return RIFFLE_OK;
}

riffle_status riffle_group_plan(riffle_group *group, double seconds, size_t *bytes)
{
    TRY(check_released("group_plan", group));
    size_t needed = (group->count + 1) * (sizeof(riffle_lifetime) + sizeof(size_t));
    riffle_lifetime *lifetimes = malloc(needed);
    if (!lifetimes) return riffle_fail_memory(needed);
    size_t *offsets = (size_t *)(lifetimes + group->count), total;
    /* A storage's alignment includes the device's, which an OpenCL sub-buffer needs. */
    for (size_t i = 0; i < group->count; i++) {
        const group_member *member = &group->members[i];
        lifetimes[i] = (riffle_lifetime){member->begin, member->end, member->storage->bytes,
                                         member->storage->alignment};
    }
    riffle_status status = riffle_plan_memory(lifetimes, group->count, seconds, offsets, &total);
    if (status == RIFFLE_OK) {
        for (size_t i = 0; i < group->count; i++)
            group->members[i].storage->offset = offsets[i];
        group->whole->bytes = total;
        group->planned = true;
        if (bytes) *bytes = total;
    }
    free(lifetimes);
    return status;
}

riffle_status riffle_group_acquire(riffle_group *group)
{
    TRY(check_released("group_acquire", group));
    if (!group->planned) TRY(riffle_group_plan(group, 0, NULL));
    return riffle_storage_allocate(group->whole);
}

riffle_status riffle_group_release(riffle_group *group)
{
    REQUIRE_POINTER("group_release", group);
    if (!group->whole->allocated) return refuse("group_release: the group is not acquired");
    return riffle_storage_free(group->whole) == RIFFLE_OK
               ? RIFFLE_OK
               : refuse("group_release: a member %s", riffle_last_error());
}

void riffle_group_destroy(riffle_group *group)
{
    if (!group) return;
    for (size_t i = 0; i < group->count; i++)
        riffle_storage_release(group->members[i].storage);
    riffle_storage_release(group->whole);
    free(group->members);
    free(group);
}
