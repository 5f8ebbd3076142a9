// gert's builder, with which one operator's tiling function makes a context for another's.
#pragma once
#include "ascsim/host/context_builder.h"

namespace gert {

template <class T> struct ContextHolder {
    std::shared_ptr<context_ascendc::KernelRunContextHolder> context_;
    std::shared_ptr<uint8_t[]> data_;

    T* GetContext() const { return context_ ? context_->GetContext<T>() : nullptr; }
};

class OpTilingContextBuilder {
    using Self = OpTilingContextBuilder;

public:
    Self& OpName(const ge::AscendString& name) { return name_ = name, *this; }
    Self& OpType(const ge::AscendString& type) { return type_ = type, *this; }
    Self& IONum(size_t inputs, size_t outputs) { return builder_.NodeIoNum(inputs, outputs), *this; }
    template <class T> Self& AppendAttr(const T& value) {
        return builder_.AddAttr("attr" + std::to_string(attributes_++), value), *this;
    }
    Self& CompileInfo(const void* info) { return builder_.CompileInfo(const_cast<void*>(info)), *this; }
    Self& PlatformInfo(const void* platform) { return builder_.PlatformInfo(const_cast<void*>(platform)), *this; }
    Self& Deterministic(int32_t is_on) { return is_deterministic_ = is_on, *this; }
    Self& TilingDataSize(size_t size) {
        return builder_.TilingData((data_ = gert::TilingData::CreateCap(size)).get()), *this;
    }
    Self& Workspace(const ContinuousVector* sizes) {
        return builder_.Workspace(const_cast<ContinuousVector*>(sizes)), *this;
    }
    Self& InputTensors(const std::vector<Tensor*>& tensors) { return inputs_ = tensors, *this; }
    Self& OutputTensors(const std::vector<Tensor*>& tensors) { return outputs_ = tensors, *this; }

    ContextHolder<TilingContext> Build() {
        builder_.SetOpNameType(name_, type_);
        for (size_t i = 0; i < inputs_.size(); ++i) {
            const Tensor& x = *inputs_[i];
            builder_.AddInputTd(i, x.dtype_, x.format_.origin_, x.format_.storage_, x.shape_);
        }
        for (size_t i = 0; i < outputs_.size(); ++i) {
            const Tensor& y = *outputs_[i];
            builder_.AddOutputTd(i, y.dtype_, y.format_.origin_, y.format_.storage_, y.shape_);
        }
        const ContextHolder<TilingContext> holder{builder_.BuildTilingContext(), data_};
        if (TilingContext* context = holder.GetContext()) {
            context->deterministic_ = is_deterministic_;
            for (size_t i = 0; i < context->inputs_.size; ++i) context->inputs_.data[i].data_ = inputs_[i]->data_;
        }
        return holder;
    }

private:
    context_ascendc::ContextBuilder builder_;
    std::string name_, type_;
    std::vector<Tensor*> inputs_, outputs_;
    std::shared_ptr<uint8_t[]> data_;
    int attributes_ = 0, is_deterministic_ = 0;
};

} // namespace gert
